"""behave's hooks. The backend starts once, is reset after each scenario, and is gone when the run ends."""

from typing import Any

from turnspec.runner.hooks import Specification
from turnspec.runner.plain import take_over

take_over()


def before_all(context: Any) -> None:
    context.harness = context.turnspec = specification = Specification(context.config)
    context.add_cleanup(specification.end_run)


def start_backend(context: Any) -> None:
    """The runner calls this after a project's own `before_all`, which may be what starts its backend."""
    context.turnspec.begin_run()


def before_scenario(context: Any, scenario: Any) -> None:
    context.turnspec.begin_scenario(scenario)


def before_step(context: Any, step: Any) -> None:
    context.turnspec.begin_step(step)


def after_scenario(context: Any, scenario: Any) -> None:
    context.turnspec.end_scenario(scenario)
