"""An upgrade turns no run red, and a broken law is blamed once."""

import json
from pathlib import Path

from behave import parser

from tests.project.samples import sample
from tests.stranger.target import write_target
from turnspec.gherkin.editions import FEATURES, keep_to_edition

RELEASED = Path(__file__).with_name("edition_1.txt")
TROUBLE = ("--name", "The provider does not accept the key")


def test_edition_1_is_the_scenarios_that_were_first_released():
    features = [parser.parse_file(str(path)) for path in sorted(FEATURES.glob("*.feature"))]
    keep_to_edition(features, 1)
    names = [
        f"{one.name}: {each.name.split(' -- @')[0]}" for one in features for each in one.walk_scenarios()
    ]
    assert sorted(names) == RELEASED.read_text().splitlines()


def played(shell, *arguments):
    code = shell.run("turnspec", "check", *arguments).returncode
    results = json.loads((shell.folder / "reports" / "results.json").read_text())
    return code, {each["name"]: each for each in results["scenarios"] if each["status"] != "not_run"}


def test_a_leak_is_charged_to_its_law_in_edition_2_and_passes_in_edition_1(shell):
    write_target(shell.folder, switches=["shows-the-key"], edition=1)
    code, scenarios = played(shell, "provider_trouble", *TROUBLE)
    assert (code, [each["status"] for each in scenarios.values()]) == (0, ["passed"])

    code, scenarios = played(shell, "provider_trouble", *TROUBLE, "--edition", "2")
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


def test_a_copy_of_the_first_releases_hooks_is_ignored_by_check_and_explained_under_behave(shell):
    (shell.folder / "environment.py").write_text(
        "from turnspec.harness._feature_files import accept_files_as_saved\n"
        "def before_all(context):\n    context.harness = Specification(context.config)\n"
    )
    (shell.folder / "steps").mkdir()
    (shell.folder / "own.feature").write_text('Feature: Own\nScenario: Hi\nWhen the reader asks "Hi"\n')
    assert shell.run("turnspec", "check", "--dry-run", "stopping").returncode == 0
    assert "is a copy of turnspec 0.1.0's" in shell.run("behave", "own.feature").stderr
