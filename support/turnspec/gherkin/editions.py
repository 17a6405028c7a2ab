"""Each packaged promise is tagged with the edition that added it, and a target may stop at one."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from behave.model import Rule, ScenarioOutline

from turnspec.common.suite_files import SUITE

FEATURES = SUITE / "features"
_TAG_PREFIX = "edition."


def is_packaged(feature: Any) -> bool:
    return Path(feature.filename).resolve().parent == FEATURES.resolve()


def in_edition(part: Any, edition: int | None) -> bool:
    tags = (tag.removeprefix(_TAG_PREFIX) for tag in part.tags if tag.startswith(_TAG_PREFIX))
    return edition is None or all(int(number) <= edition for number in tags)


def keep_to_edition(features: list[Any], edition: int) -> None:
    """Takes out of the packaged features whatever a later edition added. A user's own always run whole."""
    applies = partial(in_edition, edition=edition)
    features[:] = [feature for feature in features if not is_packaged(feature) or prune(feature, applies)]


def prune(part: Any, keep: Callable[[Any], bool]) -> bool:
    """Takes unwanted rules, scenarios and examples out of a feature. Says whether any are left."""
    if not keep(part):
        return False
    if isinstance(part, ScenarioOutline):
        gone = {row.line for table in part.examples if not keep(table) for row in table.table}
        part.examples[:] = filter(keep, part.examples)
        part.scenarios[:] = [scenario for scenario in part.scenarios if scenario.line not in gone]
        return bool(part.examples)
    if not hasattr(part, "run_items"):
        return True
    part.run_items[:] = [each for each in part.run_items if prune(each, keep)]
    for kind in (part.scenarios, *([] if isinstance(part, Rule) else [part.rules])):
        kind[:] = [each for each in kind if any(each is item for item in part.run_items)]
    return bool(part.run_items)
