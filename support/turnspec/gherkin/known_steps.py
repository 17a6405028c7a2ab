"""The step definitions that behave has loaded."""

import re
from typing import Any

from behave import model, runner

registry = runner.the_step_registry  # behave replaces `step_registry.registry` with one that it never uses
KEYWORDS = {"given": "Given", "when": "When", "then": "Then", "step": "Any"}


def definitions() -> list[Any]:
    """The loaded steps, without the other forms of a sentence: with a block of text, or a name."""
    every = (definition for kind in KEYWORDS for definition in registry.steps[kind])
    return [definition for definition in every if not getattr(definition.func, "is_another_form", False)]


def definition_of(step: Any) -> Any:
    return registry.find_step_definition(step)


def step_from(text: str, step_type: str = "step") -> Any:
    return model.Step("", 0, KEYWORDS[step_type], step_type, text)


def readable(pattern: str) -> str:
    """`{count:Number}` is `{count}` to someone writing a scenario, and `{:Number}` is `{number}`."""
    return re.sub(r"\{(\w*):([^{}]*)\}", lambda blank: f"{{{blank[1] or blank[2].lower()}}}", pattern)
