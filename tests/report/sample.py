"""Runs behave's own runner, with the report's formatter, on a copy of the sample project."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from turnspec.report import Results

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
CONSOLE = ("-f", "turnspec.report:ConsoleFormatter", "--no-summary")


@dataclass
class Run:
    folder: Path
    output: str

    @property
    def results(self):
        return Results.read(self.folder / "results.json")

    @property
    def address(self):
        return (self.folder / "index.html").as_uri()

    def text_of(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def scenario(self, name):
        return next(scenario for scenario in self.results.scenarios if scenario.name == name)

    def statuses(self):
        return {
            each["name"]: each["status"] for each in json.loads(self.text_of("results.json"))["scenarios"]
        }


class Project:
    def __init__(self, folder):
        self.folder = shutil.copytree(HERE / "project", folder / "project")

    def add_feature(self, text):
        (self.folder / "features/added.feature").write_bytes(text.encode())
        return "features/added.feature"

    def behave(self, *arguments):
        finished = subprocess.run(
            [sys.executable, "-m", "behave", *arguments],
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": str(ROOT), "PYTHONIOENCODING": "utf-8", "NO_COLOR": ""},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=600,
            check=False,
        )
        assert "turnspec/report/" not in finished.stderr, finished.stderr
        return Run(self.folder / "reports", finished.stdout)
