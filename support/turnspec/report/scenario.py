"""What became of one behave scenario."""

import os
import shlex
from pathlib import Path
from typing import Any

from behave.model import Rule

from turnspec.gherkin.editions import is_packaged
from turnspec.gherkin.outcomes import outcome_of
from turnspec.harness.outcome import Outcome, RunFacts, StepResult
from turnspec.report._excerpt import failure_excerpt
from turnspec.report.results import Scenario, Step, StepStatus
from turnspec.report.text import Censor


def facts_of(config: Any) -> RunFacts:
    return getattr(config, "turnspec_run", None) or RunFacts()


def step_as_written(step: Any, censor: Censor) -> Step:
    rows = [step.table.headings, *(row.cells for row in step.table.rows)] if step.table else []
    return Step(
        keyword=step.keyword,
        text=censor.excerpt(step.name),
        doc_string=censor.optional(step.text and str(step.text)),
        table=[[censor.excerpt(cell) for cell in row] for row in rows],
    )


def _step_status(step: StepResult, outcome: Outcome) -> StepStatus:
    if step.status != "stopped":
        return step.status
    stopped = outcome.status
    return stopped if stopped in {"failed", "expected_failure", "suggestion", "error"} else "not_run"


def _file_name(scenario: Any, facts: RunFacts) -> str:
    """`turnspec check` knows its own chapters by name, wherever they are installed."""
    file = Path(scenario.filename)
    packaged = facts.rerun.startswith("turnspec") and is_packaged(scenario)
    return file.name if packaged else str(file)


def _rerun(scenario: Any, facts: RunFacts, censor: Censor) -> str:
    """`turnspec check` runs from any folder, so the command names a user's own file in full."""
    scenario = getattr(scenario, "turnspec_shown_by", scenario)  # a law may be broken only in another
    name = _file_name(scenario, facts)
    if facts.rerun.startswith("turnspec") and not is_packaged(scenario):
        name = str(Path(name).resolve())
    # A folder's long name can look like a key, and the command would not run with it hidden.
    words = (word if os.path.exists(word) else censor.hide(word) for word in shlex.split(facts.rerun))  # noqa: PTH110 - it never raises
    return shlex.join([*words, f"{name}:{scenario.line}"])


def scenario_result(scenario: Any, facts: RunFacts, censor: Censor) -> Scenario:
    """All but its place in the report and its evidence, which depend on the rest of the run."""
    outcome = outcome_of(scenario)
    steps = []
    for index, step in enumerate(scenario.all_steps):
        shown = step_as_written(step, censor)
        shown.background = index < len(scenario.background_steps)
        for result in outcome.steps[index : index + 1]:
            shown.status, shown.note = _step_status(result, outcome), censor.optional(result.note)
        steps.append(shown)
    row = scenario._row  # noqa: SLF001 - behave has no public name for an outline's row
    written = scenario.parent if row else scenario
    cells = {heading: censor.excerpt(cell, 400) for heading, cell in row.items()} if row else {}
    location = f"{_file_name(scenario, facts)}:{scenario.line}"
    return Scenario(
        id="",
        example="",
        feature=scenario.feature.name,
        rule=written.parent.name if isinstance(written.parent, Rule) else None,
        name=censor.hide(scenario.name).strip(),
        tags=sorted(tag for tag in map(str, scenario.effective_tags) if "<" not in tag),
        status=outcome.status,
        location=location,
        rerun=_rerun(scenario, facts, censor),
        seconds=round(outcome.seconds, 4),
        row=cells,
        reason=censor.optional(outcome.reason),
        failure=outcome.failure and failure_excerpt(outcome.failure, censor),
        steps=steps,
    )
