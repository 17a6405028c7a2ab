"""Groups failed scenarios by cause, and ranks the groups. Each scenario is in exactly one finding.

A failure belongs to the promise under test, unless something shows that the promise is beside the point:
the process crashed, the engine named its fault, or failures of different promises have one cause in common.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from turnspec.harness.outcome import PARTICULARS, Cause, Failure, Gap, Record, SentRequest
from turnspec.report.advice import (
    FOR_CAUSE,
    ORDINARY_TURN,
    SETTING_THE_SCENE,
    SEVERITIES,
    Advice,
    Severity,
    advice_for_any,
)
from turnspec.report.diagnoses import FOR_DIAGNOSIS

if TYPE_CHECKING:
    from turnspec.report.results import Results, Scenario

_NESTED = re.compile(r"^\W*(cause|caused by)\W*", re.IGNORECASE)
_LONGEST_TITLE = 110


class Finding(Record):
    title: str
    severity: Severity
    advice: str
    scenarios: list[str]  # their names, the clearest first
    harm: str
    expected: str
    seen: str
    scenario_ids: list[str]
    promises: list[str]
    cause: Cause | None = None
    rerun: str = ""
    intermittent: bool = False
    replayed: str = ""  # what came of playing it again, in words
    requests: list[SentRequest | Gap] = Field(default=[])  # of the first scenario


@dataclass(frozen=True, eq=False)
class _Failed:
    """One failed scenario, with the advice of its promise."""

    scenario: "Scenario"
    failure: Failure
    advice: Advice
    has_advice: bool  # whether its promise's author wrote any
    ordinary: bool  # whether it is on the happy path

    @property
    def shows_its_own_law(self) -> bool:
        return any(place.endswith(f"({Path(self.scenario.location).name})") for place in self.failure.seen_in)

    @property
    def complaint(self) -> str:
        return self.failure.message.partition("\n")[0]

    @property
    def symptom(self) -> Hashable:
        return self.wording, self.failure.expected, self.failure.seen

    @property
    def wording(self) -> tuple[str, str]:
        """The step and the complaint, without their particulars."""
        step = self.scenario.stopped_at
        sentence = step.text if step and not self.failure.cause else ""
        return PARTICULARS.sub("", sentence), self.failure.wording


_Explained = tuple[list[_Failed], Advice]


def findings_of(results: "Results") -> list[Finding]:
    """Worst first. Among equals a crash leads, and then the finding that explains the most."""
    failed = _failed_in(results, "failed")
    crashed = [each for each in failed if each.failure.cause == "crash"]
    # A crash that logged no error is grouped with the first that did.
    usual = next(filter(None, map(_last_error, crashed)), "")
    crashes = _grouped(crashed, lambda each: _last_error(each) or usual)
    findings = [_crash(group, named=len(crashes) > 1) for group in crashes]
    findings += _by_title(_explained([each for each in failed if each not in crashed]))
    return sorted(
        findings,
        key=lambda each: (SEVERITIES.index(each.severity), each.cause != "crash", -len(each.scenarios)),
    )


def suggestions_of(results: "Results") -> list[Finding]:
    failed = _failed_in(results, "suggestion")
    found = _by_title([([each], FOR_DIAGNOSIS.get(each.failure.fault, each.advice)) for each in failed])
    return [each.model_copy(update={"severity": "minor"}) for each in found]


def _explained(failed: list[_Failed]) -> list[_Explained]:
    shown = {each.failure.fault for each in failed} - {""}

    def fault_of(each: _Failed) -> str:
        """What goes wrong in a plain turn needs no restart, second reader or decision to explain it."""
        return each.failure.like if each.failure.like in shown else each.failure.fault

    failed = sorted(failed, key=lambda each: fault_of(each) != each.failure.fault)
    faults = _grouped(filter(fault_of, failed), fault_of)
    explained = [(group, FOR_DIAGNOSIS.get(fault_of(group[0])) or _advice_for_law(group)) for group in faults]
    diagnosed = {
        each.symptom: group for group in faults for each in group if each.failure.fault in FOR_DIAGNOSIS
    }
    rest: list[_Failed] = []
    for each in filterfalse(fault_of, failed):
        (diagnosed.get(each.symptom, rest) if each.scenario.compares_texts else rest).append(each)
    for group in _grouped(rest, lambda each: (each.failure.cause, each.wording)):
        if common := _common_cause(group):
            explained.append(common)
            rest = [each for each in rest if each not in common[0]]
    explained += [([each], each.advice) for each in rest if not each.scenario.stopped_in_the_setting]
    # A step that only sets the scene says nothing of its promise. It goes with a failure in the same words.
    for each in (each for each in rest if each.scenario.stopped_in_the_setting):
        alike = (
            advice
            for group, advice in explained
            if any(other.failure.wording == each.failure.wording for other in group)
        )
        own = FOR_CAUSE[each.failure.cause] if each.failure.cause else Advice(finding=_title(each.complaint))
        explained.append(([each], next(alike, own.over(SETTING_THE_SCENE))))
    return explained


def _advice_for_law(group: list[_Failed]) -> Advice:
    """The law's own, unless it takes some promise's scene to bring the fault out."""
    law = next((each for each in group if each.failure.seen_in), None)
    plainest = (each for each in group if each.failure.fault == group[0].failure.fault)
    promised = [each for each in plainest if each is not law and each.has_advice]
    if law and (law.shows_its_own_law or not promised):
        return law.advice
    return (promised or group)[0].advice


def _by_title(explained: list[_Explained]) -> list[Finding]:
    titled = defaultdict(list)
    for group, advice in explained:
        titled[advice.finding].append((group, advice))
    return [
        _finding(
            [each for group, _ in parts for each in group],
            min((advice for _, advice in parts), key=lambda each: SEVERITIES.index(each.severity or "major")),
        )
        for parts in titled.values()
    ]


def _failed_in(results: "Results", status: str) -> list[_Failed]:
    places = {
        example.id: (feature, rule, example)
        for feature in results.features
        for rule in feature.rules
        for example in rule.examples
    }
    failed = []
    for scenario in results.scenarios:
        if scenario.status == status:
            feature, rule, example = places[scenario.example]
            failure = scenario.failure or Failure(message="The scenario failed.")
            written = example.advice.over(rule.advice).over(feature.advice)
            advice = written.over(advice_for_any(rule.name))
            if failure.cause == "stale expectation":
                advice = FOR_CAUSE[failure.cause]
            ordinary = Path(feature.file).stem == "happy_path"
            failed.append(_Failed(scenario, failure, advice, bool(written.finding), ordinary))
    return failed


def _grouped(failed: Iterable[_Failed], key: Callable[[_Failed], Hashable]) -> list[list[_Failed]]:
    groups = defaultdict(list)
    for each in failed:
        groups[key(each)].append(each)
    return list(groups.values())


def _last_error(failed: _Failed) -> str:
    errors = failed.scenario.evidence.logged_errors
    return PARTICULARS.sub("…", errors[-1]) if errors else ""


def _crash(group: list[_Failed], *, named: bool) -> Finding:
    """The law about crashes, where it is part of the run, gives the advice."""
    law = next((each.advice for each in group if "law.alive" in each.scenario.tags), Advice())
    advice = law.over(FOR_CAUSE["crash"])
    if named and (error := _last_error(group[0])):
        advice.finding = _title(f"{advice.finding}: {re.sub(_NESTED, '', error)}")
    return _finding(group, advice)


def _common_cause(group: list[_Failed]) -> _Explained | None:
    """Of failures in the same words, those that make one finding, with its advice.

    That is so if they break different promises, and either share a recognised cause or include an ordinary
    turn.
    """
    first = group[0]
    if first.failure.cause == "refused call" and not first.ordinary:
        advice = first.advice  # an ordinary call is accepted, so the promise says best what spoils this one
    elif first.failure.cause:
        advice = FOR_CAUSE[first.failure.cause]
    elif first.ordinary:
        # An ordinary turn explains only those that do at least what it does.
        group = [each for each in group if set(first.scenario.needs) <= set(each.scenario.needs)]
        advice = Advice(finding=_title(first.complaint)).over(ORDINARY_TURN)
    else:
        return None
    return (group, advice) if len({each.advice.finding for each in group}) > 1 else None


def _title(text: str) -> str:
    return text.rstrip(".:") if len(text) <= _LONGEST_TITLE else text[: _LONGEST_TITLE - 1] + "…"


def _finding(group: list[_Failed], advice: Advice) -> Finding:
    def rank(each: _Failed) -> int:
        """A law comes last, unless its own steps show the fault that it is named for."""
        if each.failure.seen_in:
            return 0 if each.shows_its_own_law and each.failure.cause != "crash" else 3
        return 2 if each.scenario.stopped_in_the_setting else 1

    group = sorted(group, key=rank)
    replayed = [each.failure for each in group if each.failure.replays]
    unsteady = next((each for each in replayed if each.repeats < each.replays), None)
    worst = min((each.advice.severity for each in group), key=SEVERITIES.index)  # never hidden under a minor
    expected, seen = group[0].scenario.expected_and_seen
    return Finding(
        title=advice.finding,
        severity=worst if advice.severity == "minor" else advice.severity,
        advice=advice.mend,
        harm=advice.harm,
        expected=expected,
        seen=seen,
        scenarios=[each.scenario.name for each in group],
        scenario_ids=[each.scenario.id for each in group],
        promises=list(dict.fromkeys(each.scenario.rule or each.scenario.feature for each in group)),
        cause=group[0].failure.cause,
        rerun=group[0].scenario.rerun,
        intermittent=unsteady is not None,
        replayed=_replayed(unsteady or replayed[0]) if replayed else "",
        requests=group[0].scenario.evidence.requests,
    )


def _replayed(failure: Failure) -> str:
    tally = f"failed {failure.repeats + 1} of the {failure.replays + 1} times that it was played"
    if failure.repeats == failure.replays:
        return f"It {tally}."
    return f"It is intermittent: it {tally}. Look for a race, or for state that only one worker has."
