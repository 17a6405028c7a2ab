"""The portable promises, and the defects that are meant to break them."""

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from behave.parser import parse_file

ROOT = Path(__file__).parents[2]
_OURS_ALONE = {"needs.reference", "needs.contract"}


class Place(NamedTuple):
    """A scenario, or one row of an outline."""

    promise: str
    law: str  # if the promise is one
    scenario: str
    row: str
    location: str
    tags: frozenset


@cache
def places():
    """Every scenario that needs neither the reference pipeline nor its contract."""
    return [
        Place(rule.name, _law_of(rule), scenario.name, " ".join(row), f"{file.name}:{each.line}", tags)
        for file in sorted((ROOT / "features").glob("*.feature"))
        for rule in parse_file(str(file)).rules
        for scenario in rule.scenarios
        for each in getattr(scenario, "scenarios", [scenario])
        for row, tags in [(getattr(each, "_row", None) or (), frozenset(each.effective_tags))]
        if not _OURS_ALONE & tags
    ]


def defects():
    files = sorted(Path(__file__).parent.glob("defects_*.py"))
    return [defect for file in files for defect in import_module(f"tests.stranger.{file.stem}").DEFECTS]


def place_of(defect):
    """Where it is played."""
    for place in places():
        if place.scenario == defect.scenario and defect.row in place.row:
            return place
    raise LookupError(f"No portable scenario fits {defect}")


def promise_of(defect):
    """The promise that it must break."""
    if not defect.law:
        return place_of(defect).promise
    return next(place.promise for place in places() if place.law == defect.law)


def _law_of(rule):
    return next((tag.removeprefix("law.") for tag in rule.tags if tag.startswith("law.")), "")
