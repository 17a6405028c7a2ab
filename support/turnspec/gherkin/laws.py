"""The laws as they are written. Each has a Rule in always.feature, tagged with its name."""

from typing import Any

from behave import parser

from turnspec.gherkin.editions import FEATURES, is_packaged

_TAG_PREFIX = "law."


def law_of(part: Any) -> str | None:
    """The law that a packaged rule or scenario stands for."""
    tags = getattr(part, "effective_tags", part.tags) if is_packaged(part) else ()
    return next((tag.removeprefix(_TAG_PREFIX) for tag in tags if tag.startswith(_TAG_PREFIX)), None)


def chapter_of_laws() -> Any:
    return parser.parse_file(str(FEATURES / "always.feature"))
