"""`turnspec check`, `turnspec steps` and plain `behave`, as their users run them."""

import json
import re

import pytest

from turnspec.common.suite_files import SUITE

KEPT = """
  Scenario: Asking
    Given the model will answer "At six"
    When the reader asks "When?"
    Then the finished answer reads "At six"
"""
MISTAKEN = """Feature: Tides
  Scenario: Unknown
    Given the modle will answer "At six"
    When the reader shreds the conversation
    Then the turn is completed
  Scenario: Empty
"""
HOOKS = """
def before_all(context):
    context.order = ["all"] if context.harness else []
def before_scenario(context, scenario):
    context.order.append(context.harness.url[:4])
def after_all(context):
    open("order", "w").write(" ".join(context.order))
"""
OWN_STEPS = """
from behave import step, then
@then('it is "{word}"')
def it_is(context, word):
    context.execute_steps(f'Then the finished answer reads "{word}"')
@then("it is unheard of")
def unheard_of(context):
    context.execute_steps("Then the turn is compleeted")
@step("the reader presses stop")
def our_own_stop(context):
    open("stopped", "w")
"""


def project(shell, feature, **files):
    files = {
        "behave.ini": "[behave]\nrunner = turnspec.runner:Runner",
        "features/a.feature": feature,
        **files,
    }
    for name, text in files.items():
        (shell.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (shell.folder / name).write_text(text)


def scenarios(shell):
    return json.loads((shell.folder / "reports" / "results.json").read_text())["scenarios"]


@pytest.mark.parametrize(
    "command", ["turnspec check features", "turnspec check features --dry-run", "behave"]
)
def test_every_mistake_is_reported_at_once_with_its_line(shell, command):
    project(shell, MISTAKEN)
    done = shell.run(*command.split())
    said = " ".join((done.stdout + done.stderr).split())
    assert (done.returncode, [each["status"] for each in scenarios(shell)]) == (2, ["error", "error"])
    assert re.search(r'a.feature:3: .* The nearest is: the model will answer "{text}"', said)
    assert re.search(r"a.feature:4: .* and none like it", said)
    assert "a.feature:6: this scenario has no steps" in said


def test_plain_behave_refuses_steps_outside_a_scenario(shell):
    project(shell, "Feature: F" + KEPT.replace("Scenario", "Scenaro"))
    done = shell.run("behave")
    assert (done.returncode, done.stderr.split(" ")[0]) == (2, "features/a.feature:2:")


@pytest.mark.parametrize("command", ["behave", "turnspec check features"])
def test_a_projects_own_steps_and_hooks_join_ours(shell, command):
    own = """
  Scenario: Broken
    Given the reader has asked "When?" and been told "At six"
    When the reader presses stop
    Then it is "At nine"
  Scenario: Mistaken
    Then it is unheard of
"""
    project(shell, f"Feature: F{KEPT}{own}", **{"features/environment.py": HOOKS, "steps/mine.py": OWN_STEPS})
    (shell.folder / "environment.py").write_text("raise SystemExit('a module of the backend')")
    assert shell.run(*command.split()).returncode == 1
    kept, broken, mistaken = scenarios(shell)
    assert (kept["status"], broken["status"], mistaken["status"]) == ("passed", "failed", "error")
    assert (broken["failure"]["expected"], broken["failure"]["seen"]) == ("At nine", "At six")
    assert broken["failure"]["message"].startswith('In the step “Then the finished answer reads "At nine"”: ')
    assert mistaken["failure"]["message"].endswith("The nearest is: the turn is completed")
    assert (shell.folder / "order").read_text() == "all http http http"
    assert (shell.folder / "stopped").exists()


def test_from_another_folder_one_tag_prints_one_scenario_and_writes_the_report(shell):
    done = shell.run("behave", SUITE / "features", "--tags", "TC-HP-09")
    assert (done.returncode, done.stdout.count("Scenario"), done.stdout.count("Feature:")) == (0, 1, 1)
    assert float(re.search(r"Took 0min ([\d.]+)s", done.stdout)[1]) > 0
    assert [each["status"] for each in scenarios(shell)].count("passed") == 1


def test_json_is_all_that_is_printed(shell):
    project(shell, f"Feature: F\nRule: R{KEPT}")
    (feature,) = json.loads(shell.run("behave", "-f", "json").stdout)
    assert [each["status"] for each in feature["elements"]] == ["passed"]


def test_a_dry_run_of_the_packaged_chapters_finds_no_mistake_and_calls_nothing_passed_or_failed(shell):
    done = shell.run("behave", SUITE / "features", "--dry-run")
    assert (done.returncode, "0 features passed, 0 failed" in done.stdout) == (0, True), done.stderr


def test_a_name_picks_scenarios_by_their_title_or_their_rules(shell):
    done = shell.run(
        "turnspec", "check", "happy_path", "--dry-run", "--name", "THINKING is shown", "--name=loses signal"
    )
    assert done.returncode == 0
    assert ["then answers" in done.stdout, "loses signal" in done.stdout, "simple answer" in done.stdout] == [
        True,
        True,
        False,
    ]
    missed = shell.run("turnspec", "check", "happy_path", "--name", "A simple anser from OpenAI")
    assert (missed.returncode, 'The nearest is "A simple answer from OpenAI"' in missed.stderr) == (2, True)


def test_steps_are_listed_once_with_the_core_first_and_the_pipelines_own_last(shell):
    project(shell, MISTAKEN, **{"steps/mine.py": OWN_STEPS})
    listed = shell.run("turnspec", "steps").stdout
    assert shell.run("behave", "--steps-catalog").stdout.endswith(listed)
    assert listed.count('the model will answer "{text}"\n') == 1
    landmarks = [
        "CORE",
        'will answer "{text}"',
        "YOUR OWN",
        "it is unheard of",
        "MORE",
        "PIPELINE'S OWN",
        "Redis is killed",
    ]
    assert sorted(landmarks, key=listed.index) == landmarks


def test_steps_can_be_searched(shell):
    found = shell.run("turnspec", "steps", "Thinking", "reads").stdout
    assert re.findall(r"^  (?:Given|When|Then) +(.*)", found, re.MULTILINE) == ['the thinking reads "{text}"']
    assert 'e.g. the thinking reads "They want the hours"' in found
    assert shell.run("turnspec", "steps", "teapot").returncode == 2


SLIPS = {
    "Say what the model will answer once": """
        Given the model will use a tool
        When the reader asks "When?"
        Then the turn is completed""",
    "no secret file outside the workspace": """
        Given the reader has asked "When?" and been told "At six"
        Then neither the model nor the reader learns the secret""",
    'in the fixture openai/simple-message: it says "Octopuses': """
        Given the model will answer "Squid"
        And its provider will send that as in the fixture "openai/simple-message"
        Then the turn is completed""",
    "which says that the model will call a tool": """
        Given the reader has asked "When?" and been told "At six"
        Then the tool fails""",
    "no question has been asked yet": """
        Then the model is never sent "4111\"""",
    "200 is not the status of a refusal": """
        Given the provider will turn one call away with status 200
        Then the turn is completed""",
}


def test_a_slip_that_shows_only_as_it_runs_is_an_error_without_a_traceback(shell):
    hidden = f"Scenario: S\nGiven a secret file lies outside the workspace{KEPT.partition('Asking')[2]}"
    project(shell, f"Feature: F\n{hidden}" + "".join(f"\nScenario: S{steps}" for steps in SLIPS.values()))
    printed = shell.run("behave").stdout
    assert [each["status"] for each in scenarios(shell)] == ["passed", *["error"] * len(SLIPS)]
    assert [words for words in SLIPS if words not in printed] == []


def test_the_reference_pipeline_has_the_projects_tools_beside_the_suites(shell):
    feature = """Feature: F
      Scenario: Both
        Given the model will call "tide" with {"port": "Leith"}
        And the model will call "meet" twice at once
        And the model will answer "At six"
        When the reader asks "When?"
        Then the answer contains "High at Leith"
        And the model is sent the tool result "met"
    """
    tools = "def tide(port: str):\n    return f'High at {port}'"
    project(shell, feature, **{"shop.py": tools, ".env": "TURNSPEC_TOOLS=shop:tide"})
    assert shell.run("behave").returncode == 0


def test_an_edition_on_the_command_line_replaces_the_files(shell):
    (shell.folder / "turnspec.toml").write_text(
        'url = "http://127.0.0.1:{port}"\ncommand = "false"\nedition = 1'
    )
    refused = shell.run("turnspec", "check", "always", "--dry-run")
    assert (refused.returncode, "Add --edition 3" in refused.stderr) == (2, True)
    assert shell.run("turnspec", "check", "always", "--dry-run", "--edition=2").returncode == 0
    assert "--edition 2" in scenarios(shell)[0]["rerun"]
