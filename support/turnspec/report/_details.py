"""A failure as labelled lines, for the outputs that are plain text."""

from turnspec.report._findings import Finding
from turnspec.report.results import Scenario
from turnspec.report.text import shorten

_MOST_ERRORS = 3


def details_of(scenario: Scenario) -> dict[str, str]:
    """What was expected beside what was seen, and whatever points to the cause."""
    failure = scenario.failure
    if failure is None:
        return {}
    expected, seen = scenario.expected_and_seen
    at_fault = [f"{part.path} {shorten(part.text, 160)}" for part in failure.request if part.at_fault]
    details = {
        "fault": failure.message if scenario.compares_texts else "",
        "expected": expected or "(nothing)",
        "seen": seen or "(nothing)",
        "refused": "\n".join(at_fault),
        "log": "\n".join(scenario.evidence.logged_errors[:_MOST_ERRORS]),
    }
    return {label: text for label, text in details.items() if text}


def finding_in_full(finding: Finding, scenarios: list[Scenario]) -> dict[str, str]:
    first = scenarios[0]
    places = list(dict.fromkeys(place for scenario in scenarios for place in scenario.places))
    return {
        "harm": finding.harm,
        "in": places[0] + (f", and {len(places) - 1:,} more" if places[1:] else ""),
        **details_of(first),
        **({"replayed": finding.replayed} if finding.intermittent else {}),
        "mend": finding.advice,
        **({"why": first.reason or ""} if first.status == "suggestion" else {}),
        "rerun": first.rerun,
    }


def as_text(details: dict[str, str], limit: int = 4000) -> str:
    indented = {label: shorten(text, limit).replace("\n", "\n" + " " * 10) for label, text in details.items()}
    return "\n".join(f"{label:<10}{text}" for label, text in indented.items())
