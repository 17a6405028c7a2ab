"""The manual's scenarios pass, its tables are current, and what it links to or names exists."""

import json
import re
import subprocess
import sys

import pytest

from tests.project import reference
from tests.project.samples import DOCS, blocks

ROOT = DOCS.parent
MANUAL = sorted(DOCS.rglob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "features" / "README.md", *MANUAL]
NAMES_OF_OTHERS = {
    "stream_subgraphs",
    *("CONVEX_SELF_HOSTED_", "generate_admin_key", "client_max_body_size"),
    *("RunAgentInput", "reasoning_details", "session_id", "Crewe"),
}
FILES_OF_USERS = {"features/environment.py"}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def test_the_scenarios_in_the_manual_pass(tmp_path):
    pages = (ROOT / "README.md", "guides/writing-scenarios.md")
    scenarios = [block for page in pages for block in blocks(page, "gherkin")]
    for number, block in enumerate(scenarios):
        whole = block if block.startswith("Feature:") else f"Feature: Block {number}\n{block}"
        (tmp_path / f"{number}.feature").write_text(whole)
    subprocess.run([sys.executable, "-m", "turnspec", "check", "."], cwd=tmp_path, check=True)
    results = json.loads((tmp_path / "reports" / "results.json").read_text())
    assert {scenario["status"] for scenario in results["scenarios"]} == {"passed"}
    assert len({scenario["example"] for scenario in results["scenarios"]}) == len(scenarios)


def test_the_generated_tables_are_current():
    marked = []
    for page in MANUAL:
        text = page.read_text()
        assert text == reference.current(text), f"{page.name}: run `python -m tests.project.reference`"
        assert reference.NO_MEANING not in text, page.name
        marked += [found[2] for found in reference.MARKED.finditer(text)]
    assert sorted(marked) == sorted(reference.TABLES)


@each_page
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page)):
        path, _, heading = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if heading:
            titles = re.findall(r"^#+ (.*)", prose_of(target), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
            assert heading in anchors, link


@pytest.fixture(scope="module")
def project_files():
    listed = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines()
    return [name for name in listed if not name.endswith((".md", ".png", ".xz")) and (ROOT / name).exists()]


@pytest.fixture(scope="module")
def known_words(project_files):
    texts = [*project_files, *((ROOT / name).read_text() for name in project_files)]
    return set(re.findall(r"\w+", " ".join(texts).lower()))


@each_page
def test_names_in_code_quotes_occur_in_the_project(page, known_words):
    """A name that was changed in the code alone fails here."""
    quoted = " ".join(re.findall(r"`([^`]+)`", prose_of(page)))
    names = re.findall(r"\b(?:\w*_\w+|[A-Z][a-z]\w+)", quoted)
    assert {name for name in names if name.lower() not in known_words} <= NAMES_OF_OTHERS


@each_page
def test_the_source_files_that_it_names_exist(page, project_files):
    for name in re.findall(r"`([\w/]+/\w+\.(?:py|lua))`", prose_of(page)):
        assert name in FILES_OF_USERS or any(f"/{file}".endswith(f"/{name}") for file in project_files), name


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\((docs/[\w/-]+\.md)", (ROOT / "README.md").read_text()))
    assert listed == {str(page.relative_to(ROOT)) for page in MANUAL}
