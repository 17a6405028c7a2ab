"""Loading the packaged steps and hooks, and a project's own beside them."""

import re
import sys
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from behave.matchers import ParseMatcher
from behave.runner_util import exec_file, load_step_modules

from turnspec.common.errors import UsageError
from turnspec.common.suite_files import SUITE
from turnspec.gherkin.editions import FEATURES
from turnspec.gherkin.files import features_under
from turnspec.gherkin.known_steps import registry
from turnspec.processes.forker_start import importing

_HOOK = re.compile(r"\b(?:before|after)_(?:all|feature|rule|scenario|step|tag)\b")

Hooks = dict[str, Any]


def own_features(folder: Path | None) -> list[Path]:
    """Many projects have a features folder that holds something else."""
    own = folder and folder / "features"
    return [own] if own and own != FEATURES.resolve() and features_under(own) else []


class _Packaged(ParseMatcher):  # type: ignore[misc]
    """Most steps lack some of its words, and then its expression need not even be compiled."""

    def __init__(self, function: Callable[..., None], pattern: str, keyword: str) -> None:
        super().__init__(function, pattern, keyword)
        self._first_words, *self._other_words = re.split(r"\{.*?\}", pattern)

    def match(self, step_text: str) -> Any:
        if step_text.startswith(self._first_words) and all(words in step_text for words in self._other_words):
            return super().match(step_text)
        return None


def _load_packaged() -> None:
    """Behave would compare each sentence with every other, at every start. A test does that for ours."""

    def add(keyword: str, pattern: str, function: Callable[..., None]) -> None:
        registry.steps[keyword].append(_Packaged(function, pattern, keyword))

    registry.add_step_definition = add
    try:
        with importing():
            load_step_modules([str(SUITE / "steps")])
    finally:
        del registry.add_step_definition


def load_steps(folder: Path | None) -> None:
    """A project's sentence comes before one of ours with the same words, which may be the newer."""
    if not any(isinstance(each, _Packaged) for each in registry.steps["step"]):
        _load_packaged()
    ours, registry.steps["step"] = registry.steps["step"], []
    for place in _own(folder, "steps"):
        if place.is_dir():
            with _blamed_on(place, "the steps do not load"):
                load_step_modules([str(place)])
    theirs = registry.steps["step"]
    rivals = [each for each in theirs if any(one.matches(each.pattern) for one in ours)]
    registry.steps["step"] = [*rivals, *ours, *(each for each in theirs if each not in rivals)]


def has_own_hooks(folder: Path) -> bool:
    return bool(_own(folder, "environment.py"))


def has_scenario_hooks(folder: Path) -> bool:
    """Whether a project does something around each scenario, which a replay would leave out."""
    files = (file for file in _own(folder, "environment.py") if file.is_file())
    return any(re.search(rb"(before|after)_(scenario|step|tag)", file.read_bytes()) for file in files)


def load_hooks(folder: Path) -> Hooks:
    """A project's hooks run inside ours."""
    ours = _names_in(SUITE / "environment.py")
    chains = defaultdict(list, {name: [hook] for name, hook in ours.items() if _HOOK.fullmatch(name)})
    for file in _own(folder, "environment.py"):
        # A module of this name may be nothing to do with behave.
        text = file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""
        if _HOOK.search(text):
            sys.path.append(str(file.parent))
            with _blamed_on(file, "the hooks do not load"):
                theirs = _names_in(file)
            for name in filter(_HOOK.fullmatch, theirs):
                chains[name].insert(len(chains[name]) if name.startswith("before") else 0, theirs[name])
    chains["before_all"].append(ours["start_backend"])
    return {name: _chained(hooks, to_the_end=name.startswith("after")) for name, hooks in chains.items()}


def _chained(hooks: list[Callable[..., None]], *, to_the_end: bool) -> Callable[..., None]:
    """With `to_the_end`, one that fails does not keep the next from tidying up."""

    def run(*arguments: Any) -> None:
        if to_the_end:
            with ExitStack() as later:
                for hook in reversed(hooks):
                    later.callback(hook, *arguments)
        else:
            for hook in hooks:
                hook(*arguments)

    return run


def _names_in(file: Path) -> Hooks:
    names: Hooks = {}
    exec_file(str(file), names)
    return names


def _own(folder: Path | None, name: str) -> list[Path]:
    places = (folder / name, folder / "features" / name) if folder else ()
    return [place for place in places if place.exists() and not place.samefile(SUITE / name)]


@contextmanager
def _blamed_on(place: Path, trouble: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = (each for each in frames if Path(each.filename).resolve().is_relative_to(place.resolve()))
        where = next((f"{each.filename}:{each.lineno}" for each in own), place)
        raise UsageError(f"{where}: {trouble}: {type(error).__name__}: {error}") from error
