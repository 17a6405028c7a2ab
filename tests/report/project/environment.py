"""Hooks that leave outcomes as the real ones do, with no backend behind them."""

import traceback

from tests.report.evidence import KEY
from turnspec.harness.outcome import Failure, Outcome, RunFacts, StepResult
from turnspec.harness.secrets import SECRETS


def before_all(context):
    context.config.turnspec_run = RunFacts(backend="Sample backend", store="SQLite")
    SECRETS.add(KEY)
    if problem := context.config.userdata.get("problem"):
        context.config.turnspec_run.problem = problem
        raise RuntimeError(problem)


def before_scenario(context, scenario):
    if "bad_hook" in scenario.tags:
        raise RuntimeError("no port was free")
    if "skip" in scenario.tags:
        scenario.skip()
        return
    context.outcome = scenario.turnspec_outcome = Outcome(status="passed")
    if "needs.processes" in scenario.tags:
        context.outcome.status = "unsupported"
        context.outcome.reason = "The suite cannot restart this backend."
        scenario.skip()


def before_step(context, step):
    context.outcome.steps.append(StepResult())


def after_step(context, step):
    if step.exception:
        context.outcome.steps[-1].status = "stopped"
        expected, seen = getattr(context, "compared", (None, None))
        context.outcome.status = "expected_failure" if "known" in context.tags else "failed"
        context.outcome.failure = Failure(
            message=str(step.exception),
            expected=expected,
            seen=seen,
            event=seen and context.outcome.evidence.turns[0].frames[-1].data,
            traceback="".join(traceback.format_exception(step.exception)),
        )


def after_scenario(context, scenario):
    if "bad_cleanup" in scenario.tags:
        raise RuntimeError("the server would not stop")
    if "outcome" in context and any(step.status.name == "undefined" for step in scenario.steps):
        del scenario.turnspec_outcome
