"""From paths to parsed features, with every unreadable line of every file reported together."""

from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import Any

from behave.runner_util import FileLocationParser, parse_features

from turnspec.common.errors import UsageError
from turnspec.gherkin.files import UnreadableFeature, accept_files_as_saved, features_under
from turnspec.gherkin.proofreading import mistakes_in_outlines


def locations_of(paths: Iterable[str | Path]) -> list[Any]:
    """Each path is a folder, a file or `file:line`."""
    places = (features_under(path) if Path(path).is_dir() else [path] for path in paths)
    return [FileLocationParser.parse(str(file)) for files in places for file in files]


def read_features(locations: Iterable[Any], language: str | None = None) -> list[Any]:
    accept_files_as_saved()
    features: list[Any] = []
    mistakes: list[str] = []
    for _, in_one_file in groupby(locations, key=lambda location: location.filename):
        try:
            features += parse_features(list(in_one_file), language)
        except UnreadableFeature as error:
            mistakes.append(str(error))
    mistakes += [mistake for feature in features for mistake in mistakes_in_outlines(feature)]
    if mistakes:
        raise UsageError("\n".join(dict.fromkeys(mistakes)))
    return features
