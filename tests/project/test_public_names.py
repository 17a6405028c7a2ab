import re
import subprocess
import sys
from pathlib import Path

from tests.project.samples import DOCS, blocks

ROOT = Path(__file__).parents[2]


def test_the_public_names_are_those_listed():
    """A name may be added, by writing the list again. None may go, or change so as to break its users."""
    found = subprocess.check_output([sys.executable, "-m", "tests.project.public_names"], cwd=ROOT, text=True)
    assert found.splitlines() == (ROOT / "docs" / "public-names.txt").read_text().splitlines()


def test_whatever_the_manuals_samples_import_is_listed():
    listed = {*re.findall(r"^turnspec[\w.]+", (ROOT / "docs" / "public-names.txt").read_text(), re.MULTILINE)}
    listed |= {name.rpartition(".")[0] for name in listed}
    code = "\n".join(block for page in DOCS.rglob("*.md") for block in blocks(page, "python"))
    imports = re.findall(r"^from (turnspec\S*) import (.*)", code, re.MULTILINE)
    assert len(imports) > 10
    assert {f"{module}.{name}" for module, names in imports for name in names.split(", ")} - listed == set()
