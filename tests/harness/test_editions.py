"""An edition only filters, and a broken law is blamed once."""

import json

from behave import parser

from tests.project.samples import sample
from tests.stranger.target import write_target
from turnspec.gherkin.editions import FEATURES, keep_to_edition

TROUBLE = ("--name", "The provider does not accept the key")


def names_in(edition):
    features = [parser.parse_file(str(path)) for path in sorted(FEATURES.glob("*.feature"))]
    keep_to_edition(features, edition)
    return {each.location.basename() for one in features for each in one.walk_scenarios()}


def test_an_edition_leaves_out_the_chapters_of_later_ones():
    assert "happy_path.feature" in names_in(1)
    assert {"always.feature", "approval.feature"} <= names_in(2) - names_in(1)


def played(shell, *arguments):
    code = shell.run("turnspec", "check", *arguments).returncode
    results = json.loads((shell.folder / "reports" / "results.json").read_text())
    return code, {each["name"]: each for each in results["scenarios"] if each["status"] != "not_run"}


def test_a_leak_is_charged_to_its_law_unless_the_edition_leaves_the_laws_out(shell):
    write_target(shell.folder, switches=["shows-the-key"])
    code, scenarios = played(shell, "provider_trouble", *TROUBLE, "--edition", "1")
    assert (code, [each["status"] for each in scenarios.values()]) == (0, ["passed"])

    code, scenarios = played(shell, "provider_trouble", *TROUBLE)
    law = scenarios["The provider fails in two ways"]
    assert (code, scenarios[TROUBLE[1]]["status"], law["status"], len(scenarios)) == (
        1,
        "passed",
        "failed",
        2,
    )
    assert TROUBLE[1] in str(law["failure"]["seen_in"])
    assert not any("scripted-model" in page.read_text() for page in (shell.folder / "reports").iterdir())


def test_a_project_can_write_steps_as_ours_are_written(shell):
    write_target(shell.folder)
    for name, text in {
        "steps/own.py": sample("guides/own-steps.md", "python", "Scenario"),
        "features/own.feature": "Feature: Own\n"
        + "".join(
            f"Scenario: {count}\nWhen the reader says thanks\nThen the answer has at most {count} words\n"
            for count in (3, 2)
        ),
    }.items():
        (shell.folder / name).parent.mkdir()
        (shell.folder / name).write_text(text)
    _, scenarios = played(shell, "own")
    assert {name: each["status"] for name, each in scenarios.items()} == {"3": "passed", "2": "failed"}
