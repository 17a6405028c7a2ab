"""The manual's scenarios pass, and its links lead somewhere."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.project.samples import blocks

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "features" / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_scenarios_in_the_manual_pass(tmp_path):
    pages = (ROOT / "README.md", ROOT / "docs" / "guides/writing-scenarios.md")
    scenarios = [block for page in pages for block in blocks(page, "gherkin")]
    for number, block in enumerate(scenarios):
        whole = block if block.startswith("Feature:") else f"Feature: Block {number}\n{block}"
        (tmp_path / f"{number}.feature").write_text(whole)
    subprocess.run([sys.executable, "-m", "turnspec", "check", "."], cwd=tmp_path, check=True)
    results = json.loads((tmp_path / "reports" / "results.json").read_text())
    assert {scenario["status"] for scenario in results["scenarios"]} == {"passed"}
    assert len({scenario["example"] for scenario in results["scenarios"]}) == len(scenarios)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(
        r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    ):
        path, _, heading = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], (
                link
            )


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\((docs/[\w/-]+\.md)", (ROOT / "README.md").read_text()))
    assert listed == {str(page.relative_to(ROOT)) for page in (ROOT / "docs").rglob("*.md")}
