"""Groups failed scenarios by cause, and ranks the groups. Each scenario is in exactly one finding.

A failure belongs to the promise under test, unless something shows that the promise is beside the point:
the process crashed, or failures of different promises have one cause in common.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from turnspec.harness.outcome import Cause, Failure, Record
from turnspec.report.advice import FOR_CAUSE, ORDINARY_TURN, SEVERITIES, Advice, Severity, advice_for_any

if TYPE_CHECKING:
    from turnspec.report.results import Results, Scenario

# What differs between two sightings of one fault: quoted words, and ids.
_PARTICULARS = re.compile(r'"[^"]*"|“[^”]*”|(?<![\w-])(?=[\w-]{8})[\w-]*\d[\w-]*|\[\d+\]')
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


@dataclass(frozen=True)
class _Sighting:
    """One failed scenario, with the advice of its promise."""

    scenario: "Scenario"
    failure: Failure
    advice: Advice
    ordinary: bool  # whether it is on the happy path

    @property
    def complaint(self) -> str:
        return self.failure.message.partition("\n")[0]

    @property
    def wording(self) -> tuple[str, str]:
        """The step and the complaint, without their particulars."""
        step = self.scenario.stopped_at
        sentence = step.text if step and not self.failure.cause else ""
        return _PARTICULARS.sub("", sentence), _PARTICULARS.sub("", self.complaint)


def findings_of(results: "Results") -> list[Finding]:
    """Worst first. Among equals a crash leads, and then the finding that explains the most."""
    rest = _sightings(results)
    crashed = [each for each in rest if each.failure.cause == "crash"]
    # A crash that logged no error is grouped with the first that did.
    usual = next(filter(None, map(_last_error, crashed)), "")
    crashes = _grouped(crashed, lambda each: _last_error(each) or usual)
    findings = [_crash(group, named=len(crashes) > 1) for group in crashes]
    rest = [each for each in rest if each.failure.cause != "crash"]
    for group in _grouped(rest, lambda each: (each.failure.cause, each.wording)):
        if common := _common_cause(group):
            findings.append(_finding(*common))
            rest = [each for each in rest if not any(each is taken for taken in common[0])]
    for group in _grouped(rest, lambda each: each.advice.finding):
        worst = min(group, key=lambda each: SEVERITIES.index(each.advice.severity or "major"))
        findings.append(_finding(group, worst.advice))
    return sorted(
        findings,
        key=lambda each: (SEVERITIES.index(each.severity), each.cause != "crash", -len(each.scenarios)),
    )


def _sightings(results: "Results") -> list[_Sighting]:
    places = {
        example.id: (feature, rule, example)
        for feature in results.features
        for rule in feature.rules
        for example in rule.examples
    }
    sightings = []
    for scenario in results.scenarios:
        if scenario.status == "failed":
            feature, rule, example = places[scenario.example]
            failure = scenario.failure or Failure(message="The scenario failed.")
            advice = example.advice.over(rule.advice).over(feature.advice).over(advice_for_any(rule.name))
            if failure.cause == "stale expectation":
                advice = FOR_CAUSE[failure.cause]
            sightings.append(_Sighting(scenario, failure, advice, Path(feature.file).stem == "happy_path"))
    return sightings


def _grouped(sightings: Iterable[_Sighting], key: Callable[[_Sighting], Hashable]) -> list[list[_Sighting]]:
    groups = defaultdict(list)
    for sighting in sightings:
        groups[key(sighting)].append(sighting)
    return list(groups.values())


def _last_error(sighting: _Sighting) -> str:
    errors = sighting.scenario.evidence.logged_errors
    return _PARTICULARS.sub("…", errors[-1]) if errors else ""


def _crash(group: list[_Sighting], *, named: bool) -> Finding:
    """The law about crashes, where it is part of the run, gives the advice."""
    law = next((each.advice for each in group if "law.alive" in each.scenario.tags), Advice())
    advice = law.over(FOR_CAUSE["crash"])
    if named and (error := _last_error(group[0])):
        advice.finding = _title(f"{advice.finding}: {re.sub(_NESTED, '', error)}")
    return _finding(group, advice)


def _common_cause(group: list[_Sighting]) -> tuple[list[_Sighting], Advice] | None:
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


def _finding(group: list[_Sighting], advice: Advice) -> Finding:
    # A law's own scenario comes last, since its steps are not where the fault was seen.
    group = sorted(group, key=lambda each: bool(each.failure.seen_in))
    expected, seen = group[0].scenario.expected_and_seen
    return Finding(
        title=advice.finding,
        severity=advice.severity,
        advice=advice.mend,
        harm=advice.harm,
        expected=expected,
        seen=seen,
        scenarios=[each.scenario.name for each in group],
        scenario_ids=[each.scenario.id for each in group],
        promises=list(dict.fromkeys(each.scenario.rule or each.scenario.feature for each in group)),
        cause=group[0].failure.cause,
    )
