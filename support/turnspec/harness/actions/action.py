"""An action is a small value, which a step can build or a search can generate.

`@given` or `@when` gives it a sentence. That is both its step and what it prints as. One that only its
sentence builds is written as a function of the Scenario, as a project's own steps are.
"""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, ClassVar, TypeVar, dataclass_transform

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.blanks import BLANK, Sentence, wordings

_Kind = TypeVar("_Kind", bound=type["Action"] | Callable[..., None])


@dataclass_transform(frozen_default=True)
@dataclass(frozen=True)
class Action(ABC):
    sentences: ClassVar[tuple[Sentence, ...]] = ()

    def __init_subclass__(cls) -> None:
        cls.sentences = ()
        if cls.__annotations__:  # making a dataclass is slow, and one with no fields needs nothing more
            dataclass(frozen=True)(cls)

    def __str__(self) -> str:
        """The first of its sentences that says all of it."""
        for sentence in self.sentences:
            blanks = {name: getattr(self, name) for name, _ in BLANK.findall(sentence.pattern)}
            if None not in blanks.values() and self == type(self)(**sentence.fixed, **blanks):
                return sentence.filled(blanks)
        return repr(self)

    @abstractmethod
    def perform(self, scenario: Scenario) -> None: ...


DECLARED: dict[Any, type[Action]] = {}  # by the class or the function that has the sentences


def given(pattern: str, /, **values: object) -> Callable[[_Kind], _Kind]:
    """The blanks and `values` are the action's fields. See `wordings`."""
    return _saying(wordings("given", pattern, values))


def when(pattern: str, /, **values: object) -> Callable[[_Kind], _Kind]:
    return _saying(wordings("when", pattern, values))


def _saying(sentences: list[Sentence]) -> Callable[[_Kind], _Kind]:
    def declare(written: _Kind) -> _Kind:
        action = DECLARED[written] = DECLARED.get(written) or _as_action(written)
        action.sentences = (*sentences, *action.sentences)
        return written

    return declare


def _as_action(written: Any) -> type[Action]:
    """A function's arguments, after the Scenario, are the fields of its action."""
    if isinstance(written, type):
        return written
    _, *fields = inspect.signature(written).parameters.values()
    members = {each.name: each.default for each in fields if each.default is not each.empty}
    members["__annotations__"] = {each.name: each.annotation for each in fields}
    members["perform"] = wraps(written)(lambda self, scenario: written(scenario, **vars(self)))
    return type(written.__name__, (Action,), members)
