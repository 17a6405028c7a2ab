import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_public_names_are_those_listed():
    """A name may be added, by writing the list again. None may go, or change so as to break its users."""
    found = subprocess.check_output([sys.executable, "-m", "tests.project.public_names"], cwd=ROOT, text=True)
    assert found.splitlines() == (ROOT / "docs" / "public-names.txt").read_text().splitlines()
