"""Plays one of the explorer's stories among the others, and says what in it the faults do not excuse."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import httpx

from benchmarks.soak._player import Player, is_lost
from turnspec.explorer.judging import run_story
from turnspec.harness import BrokenPromise, CannotTell, NotChecked
from turnspec.harness._scenario.model import Model
from turnspec.harness.actions import Action, AskAndBeTold
from turnspec.harness.engine import Play
from turnspec.harness.history import Turn
from turnspec.harness.history.facts import FaultInjected
from turnspec.protocol import ThreadPage

_MOST_TRIES = 10


def violations(player: Player, actions: Sequence[Action], exposed: Collection[str]) -> list[str]:
    """`exposed` runs may have lost a worker."""
    try:
        _play_through(player, actions)
        lost = [turn for turn in player.settled_history().turns if is_lost(turn)]
        found = [
            f"{turn.asked.run_id} lost its worker, though none was killed, frozen or cut off while it ran."
            for turn in lost
            if turn.asked.run_id not in exposed
        ]
        player.record(*(FaultInjected(at=turn.view.ended_at - 1e-6, label="lost") for turn in lost))
        run_story(play := Play(player), ())
        play.judge_by_laws(outcome := play.outcome(with_evidence=False))
        for failure in filter(None, (outcome.failure, *outcome.violations.values())):
            found += [
                f"{failure.message}\n  expected: {failure.expected!r:.600}\n  seen: {failure.seen!r:.600}"
            ]
        found += _missing_or_doubled(player)
    except (BrokenPromise, CannotTell, NotChecked, httpx.HTTPError) as error:
        found = [f"{type(error).__name__}: {error}"]
    finally:
        player.cleanups.close()
    return ["\n  ".join([complaint, *map(str, actions), *_endings(player)]) for complaint in found]


def ending_of(turn: Turn) -> str:
    if not turn.view.ended:
        return "replaced or deleted" if turn.given_up else "unfinished"
    return "lost with a worker" if is_lost(turn) else turn.response.status


def _play_through(player: Player, actions: Sequence[Action]) -> None:
    """What was to follow a lost turn may make no sense, so the story then skips to its last question."""
    *rest, last = actions
    if not _goes_well(player, rest):
        for turn in player.turns:
            player.model.release(turn.script)
    for tries in range(_MOST_TRIES):
        again = f", take {tries + 1}" * bool(tries)
        if _goes_well(player, [AskAndBeTold(f"{last.prompt[:-1]}{again}?", last.answer + again)]):
            return
    raise BrokenPromise(f"The last question was lost {_MOST_TRIES} times.")


def _goes_well(player: Player, actions: Sequence[Action]) -> bool:
    try:
        player.do(*actions)
    except (BrokenPromise, CannotTell, NotChecked):
        if not (player.turns and any(is_lost(turn.record) for turn in (player.turn, player.turns[-1]))):
            raise
        known, player.model = player.model.known_results, Model(player.provider, player.backend, Path())
        player.model.known_results = known
        return False
    return True


def _missing_or_doubled(player: Player) -> Iterator[str]:
    kept = [turn.run for turn in player.turns if not turn.record.given_up]
    driver = player.backend.driver()
    for thread_id, run in {run.thread_id: run for run in kept}.items():
        page = driver.body_of(driver.http.get(driver.path("thread", run), params={"limit": 100}), ThreadPage)
        asked, listed = (
            [run.run_id for run in kept if run.thread_id == thread_id],
            [run.id for run in page.runs],
        )
        if asked != listed:
            yield f"{thread_id} was asked the turns {asked}, and is reopened with {listed}."


def _endings(player: Player) -> Iterator[str]:
    for turn in player.history.turns:
        calls = [call.how for call in turn.calls]
        yield f"{turn.asked.run_id} {turn.asked.cue!r:.40}: {ending_of(turn)}, after the calls {calls}"
