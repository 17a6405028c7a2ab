"""One behave run, shared among jobs.

Each job goes through the scenarios in order, and plays those that it is handed. The parent plays none: it is
told each Outcome, and passes that to its formatters in the usual order.
"""

import signal
from collections.abc import Sequence
from functools import partial
from typing import Any

from behave import runner
from behave.model_type import Status

from turnspec.gherkin.outcomes import outcome_of
from turnspec.harness.engine.jobs import Jobs, Link
from turnspec.harness.outcome import Failure, Outcome

_LOST = Outcome(status="error", failure=Failure(message="The job that was playing this scenario died."))


def share_among_jobs(run: Any, cases: Sequence[Any], count: int, *, one_by_one: bool) -> None:
    """Makes the run's own hooks and scenarios stand for those of the jobs."""
    facts = run.config.turnspec_run
    jobs = Jobs(partial(_work, run, run.hooks, cases), facts)
    outcomes = jobs.results(range(len(cases)), ahead=len(cases))

    def start(context: Any) -> None:
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.default_int_handler)
        context.add_cleanup(lambda: jobs.close(interrupt=run.aborted))
        jobs.start(count, one_by_one=one_by_one)

    def retell(case: Any, _run: Any) -> bool:
        if run.aborted:
            return True
        _, outcome = next(outcomes)
        case.turnspec_outcome = outcome or (Outcome(status="not_run") if facts.problem else _LOST)
        case.set_status(Status.skipped)  # in this process, where none of its steps ran
        for formatter in run.formatters:
            formatter.scenario(case)
        return bool(case.turnspec_outcome.failure) and case.turnspec_outcome.status != "suggestion"

    run.hooks = {"before_all": start, "before_scenario": None}
    for case in cases:
        case.run = partial(retell, case)


def _work(run: Any, hooks: dict[str, Any], cases: Sequence[Any], link: Link) -> None:
    handed: list[int | None] = []

    def report(outcome: Outcome | None) -> None:
        try:
            link.give(outcome)
            handed.append(link.take())
        except KeyboardInterrupt:  # between two scenarios, where behave would print it
            run.aborted = True
            handed.append(None)

    def play(number: int, case: Any, _run: Any) -> bool:
        if not handed:
            report(None)
        if handed[-1] != number:
            return False
        failed = bool(type(case).run(case, run))
        if not run.aborted:
            report(outcome_of(case))
        return failed

    run.hooks, run.formatters, run.config.reporters = hooks, [], []
    run.context = type(run.context)(run)
    for number, case in enumerate(cases):
        case.run = partial(play, number, case)
    runner.Runner.run_model(run)
    link.give(None)  # for whatever problem it ended with
