"""Every defect, with the promise that it breaks, in the order of the chapters."""

import re
from importlib import import_module
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from behave.parser import parse_file

from tests.mutants.changes import PRELUDE
from tests.mutants.defect import Defect

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs" / "how-it-works/mutants.md"
TABLES_BEGIN = "<!-- `make mutants` writes everything below. -->\n"


class Place(NamedTuple):
    chapter: str
    promise: str
    scenario: str
    file: str
    line: int


def places():
    listed = re.findall(r"\((\w+\.feature)\)", (ROOT / "features" / "README.md").read_text())
    files = sorted((ROOT / "features").glob("*.feature"), key=lambda file: listed.index(file.name))
    return [
        Place(feature.name, rule.name, scenario.name, f"features/{file.name}", scenario.line)
        for file in files
        for feature in [parse_file(str(file))]
        for rule in feature.rules
        for scenario in rule.scenarios
    ]


def defects() -> list[Defect]:
    files = sorted(Path(__file__).parent.glob("defects_*.py"))
    return [defect for file in files for defect in import_module(f"tests.mutants.{file.stem}").DEFECTS]


def placed():
    every = defects()
    return [(place, defect) for place in places() for defect in every if defect.scenario == place.scenario]


def edited(defect):
    """The defective source of each file that it changes."""
    sources = {}
    for change in defect.changes:
        file = change.file
        sources[file] = change.apply(sources.get(file) or file.read_text())
    return {file: f"{PRELUDE}\n{text}" if file.suffix == ".py" else text for file, text in sources.items()}


def page():
    lines = ["", "| Chapter | Promises | Defects | For example | Which fails with |", "|---|--:|--:|---|---|"]
    for chapter, [*rows] in groupby(placed(), lambda row: row[0].chapter):
        promises, first = {place.promise for place, _ in rows}, rows[0][1]
        lines.append(f"| {chapter} | {len(promises)} | {len(rows)} | {first.mistake} | `{first.says}` |")
    return PAGE.read_text().partition(TABLES_BEGIN)[0] + TABLES_BEGIN + "\n".join(lines) + "\n"
