"""A behave scenario as steps that the engine can play by itself."""

from types import SimpleNamespace
from typing import Any

from turnspec.gherkin.known_steps import registry
from turnspec.harness.engine import Step
from turnspec.harness.engine.play import Act


class _Collector:
    """Stands in for `context.turnspec`, and keeps what a step would do."""

    def __init__(self) -> None:
        self.acts: list[Act] = []

    def perform(self, _sentence: str, act: Act) -> None:
        self.acts.append(act)


def has_only_our_steps(case: Any) -> bool:
    return all(hasattr(match and match.func, "subject") for match in map(registry.find_match, case.all_steps))


def steps_of(case: Any) -> list[Step] | None:
    """None if one of them is behave's own kind, which needs behave's context."""
    collector, written = _Collector(), [*case.all_steps]
    for step in written:
        match = registry.find_match(step)
        if not hasattr(match and match.func, "usual_keyword"):
            return None
        context = SimpleNamespace(table=step.table, text=step.text, turnspec=collector)
        match.func(context, **{each.name: each.value for each in match.arguments if each.name})
    return [Step(act, step.step_type == "then") for act, step in zip(collector.acts, written, strict=True)]
