"""Annotations for GitHub Actions, which reads them from a step's output."""

import os
import re
from pathlib import Path

from turnspec.report._details import as_text, finding_in_full
from turnspec.report._verdict import Verdict
from turnspec.report.results import Results, Scenario
from turnspec.report.text import printable

_IN_TEXT = "%\n"
_IN_PROPERTY = "%\n:,"


def on_github() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def without_commands(text: str) -> str:
    """A backend's words, changed so that the runner cannot take them for a command."""
    return re.sub(r"(?m)^(\s*):(?=:)", r"\1: ", text).replace("##[", "## [")


def annotations(results: Results) -> list[str]:
    """One for each finding, and one for each thing that kept the run from telling."""
    verdict = Verdict(results)
    lines = [_annotation("error", each.title, each.text) for each in verdict.notices if each.grave]
    for finding in (*results.findings, *results.suggestions):
        scenarios = verdict.scenarios_of(finding)
        level = "warning" if verdict.is_old(finding) else "error"
        title = f"{finding.title} ({verdict.labels_of(finding)})"
        if scenarios[0].status == "suggestion":
            level, title = "notice", f"Suggestion: {finding.title}"
        text = as_text(finding_in_full(finding, scenarios), 600)
        lines.append(_annotation(level, title, text, scenarios[0]))
    for first, *_ in verdict.errors:
        text = first.failure.message if first.failure else ""
        lines.append(_annotation("error", f"Could not tell: {first.title}", text, first))
    if results.baseline:
        mended = [f"Mended: {each.title}" for each in verdict.changes.get("Mended", [])]
        text = "\n".join([verdict.since_baseline, *mended])
        lines.append(_annotation("notice", "Since the baseline", text))
    return lines


def _annotation(level: str, title: str, text: str, scenario: Scenario | None = None) -> str:
    properties = {**(_place_of(scenario) if scenario else {}), "title": title}
    listed = ",".join(f"{name}={_escaped(value, _IN_PROPERTY)}" for name, value in properties.items())
    return f"::{level} {listed}::{_escaped(text, _IN_TEXT)}"


def _place_of(scenario: Scenario) -> dict[str, str]:
    """Only a file of the repository can be annotated, and turnspec's own chapters are not in it."""
    name, _, line = scenario.location.rpartition(":")
    file, repository = Path(name).resolve(), Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    if file.is_file() and file.is_relative_to(repository):
        return {"file": file.relative_to(repository).as_posix(), "line": line}
    return {}


def _escaped(text: str, characters: str) -> str:
    return printable(text).translate({ord(each): f"%{ord(each):02X}" for each in characters})
