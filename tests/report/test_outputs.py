"""The console, the Markdown summary, JUnit XML, and `turnspec report`."""

import json
import subprocess
import sys
from xml.etree import ElementTree as ET

import pytest
from markdown_it import MarkdownIt

from tests.report.evidence import HOSTILE
from tests.report.sample import CONSOLE
from turnspec.report._page import render_summary


def turnspec_report(*arguments, cwd):
    command = [sys.executable, "-m", "turnspec", "report", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=60, check=False)


def test_the_console_explains_a_failure(run):
    assert (
        "  A dropped connection repeats nothing\n"
        "    ✗ A word is repeated  [failed]\n"
        "        fault     The answer is not what the model said.\n"
        "        expected  The train leaves at nine\n"
        "        seen      The train train leaves at ten\n"
        "        rerun     behave features/trouble.feature:5\n"
    ) in run.output


@pytest.mark.parametrize(
    "line",
    [
        "✓ An answer in another language (Welsh, Bore da i chi)",
        "≈ A known fault  [expected failure]",
        "⊘ A worker is killed  [unsupported: The suite cannot restart this backend.]",
        "◐ The store cannot be seen",
        "not checked: the store holds the turn (the store is out of reach)",
        "! A hook fails  [error]",
        "✗ 2 of 6 checked promises broken, 1 more known to be broken",
    ],
)
def test_the_console_tells_statuses_apart_without_colour(run, line):
    assert line in map(str.strip, run.output.splitlines())


def test_a_model_cannot_send_the_terminal_a_command(project):
    output = project.behave("--name=markup", "--color=always", *CONSOLE).output
    assert "\x1b[31m" in output
    assert "\x1b[2J" not in output
    assert r"\x1b[2J" in output


def test_text_stays_text_in_the_summary(run):
    results = run.results
    results.backend = results.problem = HOSTILE + " **bold** | www.example.com @someone"
    results.features[1].name = results.features[1].rules[0].name = results.backend
    blocks = MarkdownIt("commonmark").enable("table").parse(render_summary(results))
    kinds = {token.type for block in blocks for token in [block, *(block.children or [])]}
    assert kinds.isdisjoint({"html_block", "html_inline", "link_open", "image", "code_inline"})
    assert [block.tag for block in blocks if block.type == "heading_open"] == ["h2", *["h3"] * 4]
    assert any("# [link](x)" in block.content for block in blocks if block.type == "fence")


def test_junit_leaves_only_passes_without_a_verdict(run):
    suite = ET.parse(run.folder / "junit/TESTS-trouble.xml").getroot()
    verdicts = {case.get("name"): [(each.tag, each.get("type")) for each in case] for case in suite}
    assert verdicts == {
        "A word is repeated": [("failure", "failed")],
        "Some rows fail -- @1.1": [],
        "Some rows fail -- @1.2": [("failure", "failed")],
        "A known fault": [("skipped", "expected_failure")],
        "A worker is killed": [("skipped", "unsupported")],
        "The store cannot be seen": [("system-out", None)],
        "A sentence is misspelt": [("error", "error")],
        "A hook fails": [("error", "error")],
        "The model writes markup": [("failure", "failed")],
    }
    assert [suite.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["9", "3", "2", "2"]


def test_the_command_draws_the_same_files_from_the_results_alone(run, tmp_path):
    (tmp_path / "saved.json").write_text(run.text_of("results.json"), encoding="utf-8-sig", newline="\r\n")
    finished = turnspec_report("saved.json", "--report", "out", "--junit", "out/junit", cwd=tmp_path)
    assert (finished.returncode, finished.stdout) == (0, "Report: out/index.html\n")
    for name in ("index.html", "summary.md", "junit/TESTS-trouble.xml"):
        assert (tmp_path / "out" / name).read_text(encoding="utf-8") == run.text_of(name)


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (None, "Cannot read results.json: No such file"),
        (lambda results: json.dumps(results)[:500], "is not JSON"),
        (lambda results: json.dumps([results]), "is not a turnspec results file"),
        (
            lambda results: json.dumps(results | {"format": 2}),
            "is in format 2, and this release reads format 1",
        ),
        (
            lambda results: json.dumps(results).replace('"passed"', '"fine"'),
            "is damaged at scenarios.0.status",
        ),
        (lambda results: json.dumps(results | {"features": []}), "features and scenarios disagree"),
    ],
)
def test_a_bad_results_file_gets_one_line_and_harms_no_page(run, tmp_path, damage, complaint):
    (tmp_path / "index.html").write_text("the last report")
    if damage:
        (tmp_path / "results.json").write_text(damage(json.loads(run.text_of("results.json"))))
    finished = turnspec_report(".", cwd=tmp_path)
    assert (finished.returncode, finished.stderr.count("\n")) == (2, 1)
    assert complaint in finished.stderr
    assert (tmp_path / "index.html").read_text() == "the last report"


def test_the_console_names_every_finding(project):
    rule = 'Rule: Promise {0}.\nScenario: S{0}\nWhen the model answers "{0}"\nThen the answer reads "no"\n'
    feature = project.add_feature("Feature: F\n" + "".join(map(rule.format, range(20))))
    output = project.behave(feature, *CONSOLE, "-D", "console=marks").output
    assert [number for number in range(20) if f"Broken: Promise {number}." not in output] == []
