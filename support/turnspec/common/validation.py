"""Puts one of pydantic's validation errors into words."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import ValidationError


class Problem(NamedTuple):
    where: str  # such as `tools.0.name`; empty if the whole value is at fault
    why: str

    def __str__(self) -> str:
        return f"{self.where}: {self.why}" if self.where else self.why


def problem_of(error: Mapping[str, Any]) -> Problem:
    return Problem(".".join(map(str, error["loc"]))[:200], error["msg"].removeprefix("Value error, "))


def first_problem(invalid: ValidationError) -> Problem:
    return problem_of(invalid.errors(include_url=False)[0])
