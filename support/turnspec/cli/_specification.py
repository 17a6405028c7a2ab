"""Running behave from any folder, with the packaged features, steps and hooks, and the user's own."""

import re
import shlex
import sys
import traceback
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from behave.configuration import Configuration
from behave.formatter._registry import make_formatters
from behave.formatter.base import StreamOpener
from behave.parser import ParserError
from behave.runner import Context, Runner
from behave.runner_util import FileLocationParser, load_step_modules, parse_features
from cucumber_tag_expressions import TagExpressionError

from turnspec._errors import UsageError
from turnspec._suite_files import SUITE
from turnspec.harness import Target
from turnspec.harness._runners.feature_files import ANY_FEATURE, features_under
from turnspec.harness._runners.verdicts import unknown_expected
from turnspec.report._chapters import in_reading_order

_PACKAGED = SUITE / "features"
_NOT_GHERKIN = "a keyword, or the colon after it, is misspelt or missing"


def run_specification(
    names: Sequence[str],
    target: Target | None,
    *,
    tags: Sequence[str],
    report: Path,
    junit: Path | None,
    again: Sequence[str],
) -> int:
    """`again` is the command that would run the same backend, for the report to quote."""
    folder = target.folder if target else None
    everything = [_PACKAGED, *_own_features(folder)]
    paths = [_find(name, everything) for name in names] or [*map(str, everything)]
    config = _configuration(tags)
    config.turnspec_target = target
    config.userdata.update(report_dir=str(report), junit_dir=str(junit or ""), rerun=shlex.join(again))
    runner = Runner(config)
    config.base_dir = runner.base_dir = str(SUITE)
    runner.context = Context(runner)
    runner.load_hooks()
    del runner.hooks["after_all"]  # it only makes a problem fail plain behave, and the console reports it
    runner.load_step_definitions()
    runner.features = in_reading_order(_parsed(paths))
    if any(
        not Path(feature.filename).resolve().is_relative_to(_PACKAGED.resolve())
        for feature in runner.features
    ):
        _load_own_steps(folder or Path.cwd())
    if target and target.expected_failures:
        known = [*runner.features, *_parsed([*map(str, everything)])]
        if mistake := unknown_expected(target.expected_failures, known):
            raise UsageError(mistake)
    runner.formatters = make_formatters(config, [StreamOpener(stream=sys.stdout)] * 2)
    runner.run_model()
    code: int = config.turnspec_results.exit_code
    return code


def _configuration(tags: Sequence[str]) -> Any:
    formats = ["--format=turnspec.report:ConsoleFormatter", "--format=turnspec.report:Formatter"]
    quiet = ["--no-summary", "--logging-level=WARNING"]
    try:
        return Configuration([*formats, *quiet, *(f"--tags={each}" for each in tags)], load_config=False)
    except TagExpressionError as error:
        raise UsageError(f"--tags is not a tag expression: {' '.join(tags)}") from error


def _own_features(folder: Path | None) -> list[Path]:
    """Many projects have a features folder that holds something else."""
    own = folder and folder / "features"
    return [own] if own and own != _PACKAGED.resolve() and features_under(own) else []


def _load_own_steps(folder: Path) -> None:
    places = (folder / "steps", folder / "features" / "steps")
    for place in places:
        if place.is_dir() and not place.samefile(SUITE / "steps"):
            try:
                load_step_modules([str(place)])
            except Exception as error:
                frames = traceback.extract_tb(error.__traceback__)
                own = (each for each in frames if Path(each.filename).resolve().is_relative_to(place))
                where = next((f"{each.filename}:{each.lineno}" for each in own), place)
                raise UsageError(
                    f"{where}: the steps do not load: {type(error).__name__}: {error}"
                ) from error


def _find(name: str, folders: Sequence[Path]) -> str:
    path, _, line = name.rpartition(":") if name.rpartition(":")[2].isdecimal() else (name, "", "")
    place = f":{line}" if line else ""
    if Path(path).is_dir() or (Path(path).is_file() and Path(path).match(ANY_FEATURE)):
        return name
    chapters = {_spelt(file.name): file for folder in (Path(), *folders) for file in folder.glob(ANY_FEATURE)}
    chapter = _spelt(Path(path).name)
    if chapter in chapters and Path(path).parent.name in {"", "features"}:
        return f"{chapters[chapter]}{place}"
    nearest = get_close_matches(chapter, chapters, n=1)
    hint = f"Did you mean {nearest[0]}?" if nearest else f"The chapters are {', '.join(sorted(chapters))}."
    raise UsageError(f"There is no feature {name}. {hint}")


def _spelt(name: str) -> str:
    return name.lower().removesuffix(".feature").replace("-", "_")


def _parsed(paths: Sequence[str]) -> list[Any]:
    places = (features_under(path) if Path(path).is_dir() else [path] for path in paths)
    locations = [FileLocationParser.parse(str(file)) for files in places for file in files]
    try:
        features: list[Any] = parse_features(locations)
    except ParserError as error:
        said = re.sub(r"Parser failure in state=\w+", _NOT_GHERKIN, str(error))
        raise UsageError(" ".join(said.split())) from error
    if not features:
        raise UsageError(f"There is no feature in {', '.join(paths)}.")
    return features
