"""The findings of one Outcome as plain text, for a front that writes no report."""

from functools import cache
from typing import NamedTuple

from turnspec.gherkin.laws import chapter_of_laws, law_of
from turnspec.harness.outcome import Failure, Outcome
from turnspec.report._details import as_text
from turnspec.report.advice import FOR_CAUSE, Advice, split_advice
from turnspec.report.diagnoses import FOR_DIAGNOSIS
from turnspec.report.text import printable


class Promise(NamedTuple):
    rule: str
    sentence: str  # of the step that checks it
    advice: Advice


@cache
def written_laws() -> dict[str, Promise]:
    laws = {}
    for rule in chapter_of_laws().rules:
        _, advice = split_advice(["\n".join(rule.description)], rule.tags)
        laws[str(law_of(rule))] = Promise(rule.name, rule.scenarios[0].steps[-1].name, advice)
    return laws


def findings_as_text(outcome: Outcome) -> str:
    found = [(written_laws()[law].advice, failure) for law, failure in outcome.violations.items()]
    if (own := outcome.failure) and own.fault in FOR_DIAGNOSIS:
        found.insert(0, (FOR_DIAGNOSIS[own.fault], own))
    elif own and own.cause and all(own.cause != each.cause for _, each in found):
        found.insert(0, (FOR_CAUSE[own.cause], own))
    told: dict[str | None, str] = {}
    for general, failure in found:
        advice = FOR_DIAGNOSIS.get(failure.fault, general)
        told.setdefault(advice.finding, _described(advice, failure))
    return printable("\n\n".join(told.values()))


def _described(advice: Advice, failure: Failure) -> str:
    sides = {"expected": failure.expected, "seen": failure.seen, "event": failure.event}
    details = {"harm": advice.harm, "fault": failure.message, **sides, "mend": advice.mend}
    shown = as_text({label: text for label, text in details.items() if text})
    return f"{advice.finding}  [{advice.severity}]\n{shown}"
