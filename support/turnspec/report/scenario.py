"""What became of one behave scenario."""

import shlex
from pathlib import Path
from typing import Any

from behave.model import Rule
from behave.model_type import Status

from turnspec.gherkin.editions import is_packaged
from turnspec.gherkin.nearest_sentence import nearest_sentence
from turnspec.harness.outcome import Failure, Outcome, RunFacts
from turnspec.report._excerpt import failure_excerpt
from turnspec.report.results import Scenario, Step, StepStatus
from turnspec.report.text import Censor

_UNDEFINED = {Status.undefined, Status.untested_undefined}


def facts_of(config: Any) -> RunFacts:
    return getattr(config, "turnspec_run", None) or RunFacts(backend="")


def was_interrupted(scenario: Any) -> bool:
    return any(isinstance(step.exception, KeyboardInterrupt) for step in scenario.all_steps)


def final_outcome(scenario: Any) -> Outcome:
    """The hooks' outcome, unless behave knows of trouble that they could not have seen."""
    recorded: Outcome | None = getattr(scenario, "turnspec_outcome", None)
    outcome = recorded or Outcome(status="not_run", reason=scenario.skip_reason)
    if was_interrupted(scenario):
        reason = "The run was interrupted here."
        return Outcome(status="not_run", reason=reason, evidence=outcome.whole_evidence())
    unexplained = outcome.status in {"not_run", "error"} and outcome.failure is None
    trouble = _undefined_step(scenario) if unexplained else None
    if not trouble and outcome.status in {"not_run", "passed"}:
        trouble = _hook_trouble(scenario)
    if trouble:
        return outcome.model_copy(update={"status": "error", "failure": Failure(message=trouble)})
    return outcome


def _undefined_step(scenario: Any) -> str | None:
    # behave also marks undefined steps that it never got to, after the one that stopped the scenario.
    step = next((step for step in scenario.all_steps if step.status.has_failed()), None)
    if step is None or step.status not in _UNDEFINED:
        return None
    nearest = nearest_sentence(step)
    hint = f"\nThe nearest known sentence is: {nearest}" if nearest else ""
    return f"No step is defined for: {step.keyword} {step.name}{hint}"


def _hook_trouble(scenario: Any) -> str | None:
    for part in (scenario, *scenario.all_steps):
        if part.hook_failed:
            return str(part.error_message or "A hook was interrupted.")
    return "Cleaning up after the scenario failed." if scenario.status == Status.cleanup_error else None


def step_as_written(step: Any, censor: Censor) -> Step:
    rows = [step.table.headings, *(row.cells for row in step.table.rows)] if step.table else []
    return Step(
        keyword=step.keyword,
        text=censor.excerpt(step.name),
        doc_string=censor.optional(step.text and str(step.text)),
        table=[[censor.excerpt(cell) for cell in row] for row in rows],
    )


def _step_status(step: Any, outcome: Outcome) -> StepStatus:
    if step.status.has_failed() and outcome.status in {"failed", "expected_failure", "error"}:
        return outcome.status
    return "passed" if step.status == Status.passed else "not_run"


def _file_name(scenario: Any, facts: RunFacts) -> str:
    """`turnspec check` knows its own chapters by name, wherever they are installed."""
    file = Path(scenario.filename)
    packaged = facts.rerun.startswith("turnspec") and is_packaged(scenario)
    return file.name if packaged else str(file)


def _rerun(scenario: Any, facts: RunFacts) -> str:
    """`turnspec check` runs from any folder, so the command names a user's own file in full."""
    name = _file_name(scenario, facts)
    if facts.rerun.startswith("turnspec") and not is_packaged(scenario):
        name = str(Path(name).resolve())
    return f"{facts.rerun} {shlex.quote(f'{name}:{scenario.line}')}"


def scenario_result(scenario: Any, facts: RunFacts, censor: Censor) -> Scenario:
    """All but its place in the report and its evidence, which depend on the rest of the run."""
    outcome = final_outcome(scenario)
    steps = []
    for index, step in enumerate(scenario.all_steps):
        shown = step_as_written(step, censor)
        shown.background = index < len(scenario.background_steps)
        shown.note = censor.optional(outcome.not_checked.get(index))
        shown.status = "not_checked" if index in outcome.not_checked else _step_status(step, outcome)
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
        rerun=censor.hide(_rerun(scenario, facts)),
        seconds=round(scenario.duration, 4),
        row=cells,
        reason=censor.optional(outcome.reason),
        failure=outcome.failure and failure_excerpt(outcome.failure, censor),
        steps=steps,
    )
