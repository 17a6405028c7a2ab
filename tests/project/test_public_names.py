import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_public_names_are_those_listed():
    """A name may be added, by writing the list again. None may go, or change so as to break its users."""
    found = subprocess.check_output([sys.executable, "-m", "tests.project.public_names"], cwd=ROOT, text=True)
    assert found.splitlines() == (ROOT / "docs" / "public-names.txt").read_text().splitlines()


def test_steps_use_public_names_only():
    """So that users can write steps as ours are written."""
    lines = (line for file in (ROOT / "steps").glob("*.py") for line in file.read_text().splitlines())
    assert [line for line in lines if re.search(r"[. ]_[a-z]", line.partition("#")[0])] == []


def test_steps_use_only_what_is_listed_of_a_scenario():
    listed = re.findall(r"harness\.Scenario(\.[\w.]+)", (ROOT / "docs" / "public-names.txt").read_text())
    steps = "".join(file.read_text() for file in (ROOT / "steps").glob("*.py"))
    assert {*re.findall(r"\bscenario(\.[\w.]+)", steps)} - {*listed} == set()
