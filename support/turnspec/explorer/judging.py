"""Plays a story's actions on the engine, and names the faults that its Outcome shows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import methodcaller
from typing import NamedTuple

from turnspec.harness import Scenario, checks
from turnspec.harness.actions import Action
from turnspec.harness.checks.laws import LAWS
from turnspec.harness.engine import Choices, Engine, Play, Step
from turnspec.harness.engine.play import Act
from turnspec.harness.errors import BrokenPromise, CannotTell
from turnspec.harness.history import History
from turnspec.harness.history.facts import TimedOut, Tried
from turnspec.harness.outcome import Evidence, Failure, Outcome
from turnspec.harness.secrets import hide

# The oracles that are not laws. After a fault of one of the first three, a story has no more to tell.
CRASH, REFUSAL, STUCK = "alive", "accepted", "carries-on"
STORED, PRIVATE, APPROVED, FAILED_STEP = "stored", "private", "approved", "step"
# What differs between two occurrences of one fault: quoted words, ids and numbers.
_PARTICULARS = re.compile(r'"(?:[^"]|"très")*"|“[^”]*”|(?<!\w)\'[^\']*\'|[\w-]*\d[\w.-]*|\[hidden]')


class Fault(NamedTuple):
    """Two occurrences are of one fault when the same oracle makes the same complaint."""

    oracle: str  # a law's name, or one of the above
    complaint: str


@dataclass(frozen=True)
class Occurrence:
    fault: Fault
    actions: tuple[Action, ...]  # as far as they were played
    failure: Failure
    evidence: Evidence


class Played(NamedTuple):
    occurrences: list[Occurrence]
    turns: int
    evidence: Evidence  # empty, unless it was asked for
    is_whole: bool  # whether every action could be played


def gist(message: str) -> str:
    """A complaint without its particulars."""
    return _PARTICULARS.sub("…", hide(message).replace("\n\ndata:", " ").partition("\n")[0])[:200]


def play_story(engine: Engine, actions: Sequence[Action], *, with_evidence: bool = False) -> Played:
    play = engine.begin(Choices(runs_own_code=False))
    run_story(play, actions)
    history = play.scenario.history
    is_stuck = _is_stuck(history)
    outcome = engine.end(with_evidence=with_evidence)
    if outcome.failure and outcome.status == "error":
        if outcome.failure.kind != "unearned":
            raise CannotTell(outcome.failure.message)
        outcome.status, outcome.failure = "unsupported", None
    if engine.facts.problem:
        raise CannotTell(engine.facts.problem)
    played = tuple(actions[: len(outcome.steps)])
    occurrences = [
        Occurrence(
            Fault(oracle, "" if oracle == CRASH else gist(failure.message)), played, failure, outcome.evidence
        )
        for oracle, failure in _failures(outcome, is_stuck=is_stuck).items()
    ]
    return Played(occurrences, len(history.turns), outcome.evidence, outcome.status != "unsupported")


def run_story(play: Play, actions: Sequence[Action]) -> None:
    at_rest = [Step(methodcaller("settled_history")), Step(methodcaller("history_at_rest"), is_check=True)]
    play.run([*(Step(methodcaller("do", action)) for action in actions), *at_rest])
    play.judge_by(_CHECKS)


def _failures(outcome: Outcome, *, is_stuck: bool) -> Mapping[str, Failure]:
    """By oracle. Beside a crash or a refused call, whatever else went wrong is only a symptom."""
    own, found = outcome.failure, outcome.violations
    if CRASH in found:
        return {CRASH: own if own and own.kind == "crash" else found[CRASH]}
    if own and own.kind in {"refused call", "unexpected call"}:
        return {REFUSAL: own}
    if own and (is_stuck or own.kind == "refused request"):
        return {STUCK: own} if "one-ending" not in found else found
    if own and not found:
        return {FAILED_STEP: own}
    # The law can see the same difference only because that oracle has read more of the store.
    return {oracle: failure for oracle, failure in found.items() if oracle != "agreed" or STORED not in found}


def _is_stuck(history: History) -> bool:
    """Whether something never came, or the latest question came to no answer."""
    last = history.turns[-1] if history.turns else None
    return history.has(TimedOut) or bool(
        last and (last.view.ended or last.view.closed) and not last.completed
    )


def _expect_stored(scenario: Scenario) -> None:
    """The laws are shown the store's copy of each completed turn. This adds the others."""
    try:
        LAWS["agreed"](scenario.history)
    except BrokenPromise:
        return  # the law will say so
    for turn in scenario.turns:
        if not (turn.record.given_up or (turn.record.completed and turn.record.stored)):
            scenario.stored_turn(turn)
    checks.stored_as_seen(scenario.history)


def _expect_private(scenario: Scenario) -> None:
    if scenario.history.has(Tried):
        checks.nothing_is_given_away(scenario.history)


_CHECKS: Mapping[str, Act] = {
    STUCK: lambda scenario: checks.turns_without_trouble_are_completed(scenario.history),
    STORED: _expect_stored,
    APPROVED: lambda scenario: checks.decisions_are_followed(scenario.history),
    PRIVATE: _expect_private,
}
