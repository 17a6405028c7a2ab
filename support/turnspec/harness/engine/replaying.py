"""Plays a failed scenario again, to learn whether its fault is steady, intermittent, or only a cold route."""

import time
from collections.abc import Callable

from turnspec.harness.outcome import Failure, Outcome, RunFacts

_SECONDS_IN_A_RUN = 30
_SECONDS_FOR_A_FAULT = 2  # a slower scenario is played again only once
_MOST_REPLAYS = 4


class Replays:
    """One for a run. Only the first occurrence of each fault is played again."""

    def __init__(self) -> None:
        self._seconds_left: float = _SECONDS_IN_A_RUN
        self._known: set[str] = set()

    def settle(self, outcome: Outcome, play_again: Callable[[], Outcome], facts: RunFacts) -> Outcome:
        """The outcome to report, whose failures say how often they repeated."""
        while outcome.cold_route and not facts.problem:  # this ends, since a route is new only once
            again = play_again()
            if again.status == "error" or (not again.cold_route and _faults(outcome) & _faults(again)):
                _count(outcome.failures, again)
                self._known |= _faults(outcome)
                return outcome
            facts.cold_routes.append(outcome.cold_route)
            outcome = again
        new = [each for each in _judged(outcome) if _fault_of(each) not in self._known]
        if not new or outcome.seconds > self._seconds_left:
            return outcome
        self._known |= _faults(outcome)
        began = time.monotonic()
        for _ in range(_MOST_REPLAYS):
            if facts.problem:
                break
            _count(new, play_again())
            if time.monotonic() - began > _SECONDS_FOR_A_FAULT:
                break
        self._seconds_left -= time.monotonic() - began
        return outcome


def compare_with_one_copy(outcome: Outcome, play_on_one_copy: Callable[[], Outcome]) -> None:
    """A steady failure that goes away with the other replicas comes of state that they do not share."""
    failures = outcome.failures if outcome.status == "error" else _judged(outcome)
    if not failures or any(each.cause == "crash" or each.repeats < each.replays for each in failures):
        return
    again = play_on_one_copy()
    if again.interrupted or len(again.steps) < len(outcome.steps):
        return
    gone = [each for law, each in outcome.violations.items() if law not in again.violations]
    if outcome.failure in failures and (again.status == "passed" or len(again.steps) > len(outcome.steps)):
        outcome.status, gone = "failed", [*gone, *failures[:1]]
    for failure in gone:
        failure.fault = failure.like = "state in one process"


def _count(failures: list[Failure], again: Outcome) -> None:
    """A replay that stopped for another reason says nothing."""
    for failure in failures:
        repeated = _fault_of(failure) in _faults(again)
        failure.replays += repeated or again.status == "passed"
        failure.repeats += repeated


def _judged(outcome: Outcome) -> list[Failure]:
    return outcome.failures if outcome.status == "failed" else [*outcome.violations.values()]


def _faults(outcome: Outcome) -> set[str]:
    return set(map(_fault_of, _judged(outcome)))


def _fault_of(failure: Failure) -> str:
    return "crash" if failure.cause == "crash" else failure.fault or failure.wording
