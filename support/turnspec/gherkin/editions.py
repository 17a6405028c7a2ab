"""Which packaged promises apply. A new promise is tagged with its edition, which a target opts into.

An old scenario that a new edition opens to more backends keeps what it used to need, for the old edition
alone: `@edition1.needs.reference` is `@needs.reference` in edition 1, and nothing in any other.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from behave.model import Rule, ScenarioOutline

from turnspec.common.suite_files import SUITE

FEATURES = SUITE / "features"
_TAG_PREFIX = "edition."


def is_packaged(feature: Any) -> bool:
    return Path(feature.filename).resolve().parent == FEATURES.resolve()


def keep_to_edition(features: list[Any], edition: int) -> None:
    """Takes out of the packaged features whatever a later edition added. A user's own always run whole."""

    def applies(part: Any) -> bool:
        tags = (tag.removeprefix(_TAG_PREFIX) for tag in part.tags if tag.startswith(_TAG_PREFIX))
        return all(int(number) <= edition for number in tags)

    features[:] = [feature for feature in features if not is_packaged(feature) or prune(feature, applies)]
    for feature in filter(is_packaged, features):
        _adopt_tags(feature, f"edition{edition}.")


def _adopt_tags(part: Any, prefix: str) -> None:
    part.tags[:] = [tag.removeprefix(prefix) for tag in part.tags]
    for each in part.scenarios if isinstance(part, ScenarioOutline) else getattr(part, "run_items", ()):
        _adopt_tags(each, prefix)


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


def notice_for(edition: int) -> str | None:
    if edition > 1:
        return None
    return "This is edition 1. Edition 2 adds the laws and newer promises: set edition = 2 in turnspec.toml."
