"""Plays a story's actions, and judges what came of them as its feature file would be judged."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import httpx

from turnspec.harness import BrokenPromise, CannotTell, Harness, NotChecked, Scenario, checks
from turnspec.harness._scenario import ending
from turnspec.harness._scenario.probing import recover_after
from turnspec.harness.actions import Action
from turnspec.harness.backends.session import blaming_the_driver
from turnspec.harness.engine.blame import complaint_about, explained
from turnspec.harness.engine.diagnosis import diagnosed
from turnspec.harness.engine.evidence import evidence_of
from turnspec.harness.engine.verdicts import failure_of
from turnspec.harness.history import History
from turnspec.harness.history.facts import ModelCalled, Tried
from turnspec.harness.outcome import Evidence, Failure
from turnspec.runner.violations import violations_in

# The oracles that are not laws. After a sighting of one of the first three, a story has no more to tell.
CRASH, REFUSAL, STUCK = "alive", "accepted", "carries-on"
STORED, PRIVATE, APPROVED = "stored", "private", "approved"
# What differs between two sightings of one fault: quoted words, ids and numbers.
_PARTICULARS = re.compile(r'"(?:[^"]|"très")*"|“[^”]*”|(?<!\w)\'[^\']*\'|[\w-]*\d[\w.-]*')


class Fault(NamedTuple):
    """Two sightings are of one fault when the same oracle makes the same complaint."""

    oracle: str  # a law's name, or one of the above
    complaint: str


@dataclass(frozen=True)
class Sighting:
    fault: Fault
    actions: tuple[Action, ...]  # as far as they were played
    failure: Failure
    evidence: Evidence


class Played(NamedTuple):
    sightings: list[Sighting]
    turns: int
    evidence: Evidence  # empty, unless it was asked for
    is_whole: bool  # whether every action could be played


def gist(message: str) -> str:
    """A complaint without its particulars."""
    return _PARTICULARS.sub("…", message.replace("\n\ndata:", " ").partition("\n")[0])[:200]


class StoryHarness(Harness):
    """One backend, for one story after another."""

    @property
    def setup_fault(self) -> str | None:
        return self._setup_fault

    def play(self, actions: Sequence[Action], *, with_evidence: bool = False) -> Played:
        self._begin_afresh(self.scenario.backend)
        scenario = self.scenario
        with blaming_the_driver(self._target):
            played = play(scenario, actions, with_evidence=with_evidence)
            try:
                ending.wind_down(scenario)
                if problem := recover_after(scenario):
                    raise CannotTell(problem)
            finally:
                self._clear()
        return played


def play(scenario: Scenario, actions: Sequence[Action], *, with_evidence: bool = False) -> Played:
    done: list[Action] = []
    found: list[tuple[str, BrokenPromise]] = []
    is_whole = True
    try:
        for action in actions:
            done.append(action)
            scenario.do(action)
        scenario.settled_history()
        found += _violations(scenario)
    except NotChecked:
        is_whole = False
    except BrokenPromise as broken:
        found = [(STUCK, broken)]
    except httpx.TransportError as error:
        if not isinstance(explanation := explained(scenario, error), BrokenPromise):
            raise explanation from None
        found = [(STUCK, explanation)]
    history = scenario.history
    found = [*_causes(scenario, history, look=bool(found))][:1] or found

    def evidence() -> Evidence:
        return evidence_of(history, scenario.began)

    if found:
        ending.read_log(scenario)
    sightings = [
        Sighting(_fault(oracle, broken), tuple(done), diagnosed(failure_of(broken), history), evidence())
        for oracle, broken in found
    ]
    return Played(sightings, len(scenario.turns), evidence() if with_evidence else Evidence(), is_whole)


def _fault(oracle: str, broken: BrokenPromise) -> Fault:
    return Fault(oracle, "" if oracle == CRASH else gist(broken.message))


def _causes(scenario: Scenario, history: History, *, look: bool) -> Iterator[tuple[str, BrokenPromise]]:
    """Whatever else went wrong is only a symptom of these."""
    if look and (crash := scenario.look_for_crash()):
        yield CRASH, BrokenPromise(crash)
    for call in history.all(ModelCalled):
        if call.refusal:
            yield REFUSAL, BrokenPromise(complaint_about(call))


def _violations(scenario: Scenario) -> Iterator[tuple[str, BrokenPromise]]:
    history = scenario.history_at_rest()
    laws = dict(violations_in(history))
    yield from laws.items()
    others: Mapping[str, Callable[[], None]] = {
        STUCK: lambda: checks.turns_without_trouble_are_completed(history),
        STORED: lambda: None if "agreed" in laws else _expect_stored(scenario),
        APPROVED: lambda: checks.decisions_are_followed(history),
        PRIVATE: lambda: checks.nothing_is_given_away(history) if history.has(Tried) else None,
    }
    for oracle, check in others.items():
        try:
            with suppress(NotChecked):
                check()
        except BrokenPromise as broken:
            yield oracle, broken


def _expect_stored(scenario: Scenario) -> None:
    """The laws were shown the store's copy of each completed turn. This adds the others."""
    for turn in scenario.turns:
        if not (turn.record.given_up or (turn.record.completed and turn.record.stored)):
            scenario.stored_turn(turn)
    checks.stored_as_seen(scenario.history)
