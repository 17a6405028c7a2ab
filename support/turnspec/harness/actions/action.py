"""An action is a small value, which a step can build or a search can generate. It prints as its sentence."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, dataclass_transform

from turnspec.harness._scenario.scenario import Scenario


@dataclass_transform(frozen_default=True)
class Action(ABC):
    sentence: ClassVar[str]  # with the names of its fields in braces

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)

    def __str__(self) -> str:
        return self._in(self.sentence)

    @abstractmethod
    def perform(self, scenario: Scenario) -> None: ...

    def _in(self, sentence: str) -> str:
        return sentence.format_map({name: _as_written(value) for name, value in vars(self).items()})


def _as_written(value: object) -> object:
    if not isinstance(value, str):
        return value
    plain = "".join(
        each if each.isprintable() else json.dumps(each)[1:-1] for each in value.replace("\\", "\\\\")
    )
    return plain.replace('"', '\\"')
