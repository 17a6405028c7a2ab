"""From the names that someone types after `turnspec check` to paths."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from turnspec.common.errors import UsageError
from turnspec.gherkin.editions import FEATURES
from turnspec.gherkin.files import ANY_FEATURE
from turnspec.runner.project import own_features


def paths_named(names: Sequence[str], project: Path | None) -> list[str]:
    """With no names, the packaged chapters and the project's own."""
    everything = [FEATURES, *own_features(project)]
    return [_find(name, everything) for name in names] or [*map(str, everything)]


def _find(name: str, folders: Sequence[Path]) -> str:
    path, _, line = name.rpartition(":") if name.rpartition(":")[2].isdecimal() else (name, "", "")
    place = f":{line}" if line else ""
    if Path(path).is_dir() or (Path(path).is_file() and Path(path).match(ANY_FEATURE)):
        return name
    if path == Path(path).name and (FEATURES / path).is_file():  # as a report names one of ours
        return f"{FEATURES / path}{place}"
    chapters = {_spelt(file.name): file for folder in (Path(), *folders) for file in folder.glob(ANY_FEATURE)}
    chapter = _spelt(Path(path).name)
    if chapter in chapters and Path(path).parent.name in {"", "features"}:
        return f"{chapters[chapter]}{place}"
    nearest = get_close_matches(chapter, chapters, n=1)
    hint = f"Did you mean {nearest[0]}?" if nearest else f"The chapters are {', '.join(sorted(chapters))}."
    raise UsageError(f"There is no feature {name}. {hint}")


def _spelt(name: str) -> str:
    return name.lower().removesuffix(".feature").replace("-", "_")
