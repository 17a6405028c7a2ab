"""One engine: whichever front plays a scenario, the same defect gives the same finding."""

import json
from operator import methodcaller

import pytest

from tests.stranger.target import write_target
from turnspec.harness import BrokenPromise, CannotTell, Harness, actions, load_target
from turnspec.harness.engine import Engine, Step
from turnspec.harness.engine.blame import blame, failure_of
from turnspec.harness.history import History
from turnspec.harness.history.facts import Crashed, ModelCalled
from turnspec.replay import Rejection

LEAK = "The reader is sent a key or a stack trace"
FEATURE = """Feature: Own
  Scenario: The key is refused
    Given the provider will turn every call away with status 401
    When the reader asks "Hello?"
    Then the turn ends in an error
"""
TESTS = """
from turnspec.harness import actions

def test_the_key_is_refused(turnspec):
    turnspec.do(actions.WillTurnAway(401), actions.Ask("Hello?"))
    assert turnspec.settled_turn().response.status == "error"

def test_an_answer(turnspec):
    turnspec.do(actions.WillAnswer("Hi"), actions.Ask("Hello?"))
    assert turnspec.settled_turn().response.text == "Hi"

def test_what_the_backend_lacks(turnspec):
    turnspec.need("cursors")
"""


def doing(*deeds, is_check=False):
    return [Step(methodcaller("do", action), is_check) for action in deeds]


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    target = load_target(write_target(tmp_path_factory.mktemp("sound"), unclaimed=["cancel"]))
    with Engine(target) as started:
        yield started


def titles(shell):
    return [
        each["title"] for each in json.loads((shell.folder / "reports/results.json").read_text())["findings"]
    ]


@pytest.mark.parametrize(
    "command",
    [
        ("turnspec", "check", "features"),
        ("behave", "--runner", "turnspec.runner:Runner"),
        ("turnspec", "explore", "--seconds", 4, "--seed", 1),
    ],
    ids=["check", "behave", "explore"],
)
def test_a_leak_is_one_finding(shell, command):
    write_target(shell.folder, switches=["shows-the-key"])
    (shell.folder / "features").mkdir()
    (shell.folder / "features/own.feature").write_text(FEATURE)
    assert (shell.run(*command).returncode, titles(shell)) == (1, [LEAK])


def test_a_leak_fails_its_test_under_pytest(shell):
    write_target(shell.folder, switches=["shows-the-key"])
    (shell.folder / "test_own.py").write_text(TESTS)
    done = shell.run("pytest", "-q")
    assert "1 failed, 1 passed, 1 skipped" in done.stdout
    assert f"{LEAK}  [critical]" in done.stdout
    assert "scripted-model" not in done.stdout
    assert shell.leftovers() == []


def test_a_set_up_fault_is_told_under_pytest(shell):
    file = write_target(shell.folder, protocol="ag-ui")
    file.write_text(file.read_text() + '[routes]\nrun = "/nowhere"\n')
    (shell.folder / "test_own.py").write_text(TESTS)
    done = shell.run("pytest", "-q")
    assert "3 errors" in done.stdout
    assert "Could not tell: The backend has no route for POST /nowhere" in done.stdout
    with pytest.raises(CannotTell, match="no route"):
        Harness(load_target(file)).setup()


def test_a_project_that_never_asks_for_the_fixture_loads_none_of_the_harness(shell):
    (shell.folder / "test_own.py").write_text(
        "import sys\ndef test_it():\n"
        "    assert [m for m in sys.modules if m.startswith('turnspec.')] == ['turnspec.pytest_plugin']\n"
    )
    assert shell.run("pytest", "-q").returncode == 0


def test_the_harness_raises_a_broken_law(tmp_path):
    with Harness(load_target(write_target(tmp_path, switches=["shows-the-key"]))) as harness:
        harness.provider.script("Hello?", [Rejection(401)])
        harness.consume_sse(harness.submit("Hello?"))
        with pytest.raises(BrokenPromise, match='The law "discreet" was broken'):
            harness.reset()


def test_an_action_that_stands_among_the_checks_makes_the_scenario_unsupported(engine):
    def never(_):
        raise BrokenPromise("A step ran after one that could not be done.")

    asked = doing(actions.WillAnswer("Hi there"), actions.Ask("Hello?", "Hi"))
    engine.begin().run([*asked, *doing(actions.PressStop(), is_check=True), Step(never, is_check=True)])
    outcome = engine.end()
    assert (outcome.status, len(outcome.steps)) == ("unsupported", 3)


def test_the_recovery_question_leaves_the_scenarios_log_alone(engine, monkeypatch):
    play = engine.begin()
    monkeypatch.setattr(engine.backend, "mark_log", lambda: pytest.fail("The log was begun again."))
    play.run(doing(actions.WillTurnAway(400), actions.Ask("Hello?"), actions.AskAndBeTold("Now?", "Yes")))
    assert any("Are you there" in (call.prompt or "") for call in engine.provider.calls)
    monkeypatch.undo()
    assert engine.end().status == "passed"


def test_a_crash_blames_no_words_and_keeps_the_end_of_a_log_that_shows_no_error(engine, monkeypatch):
    crash = Crashed(fate="The backend exited with 1", exit_code=1, log="Its log ends:\nout of memory")
    monkeypatch.setattr(engine.backend, "crash", lambda: crash)
    scenario = engine.begin().scenario
    failure = failure_of(
        blame(scenario, BrokenPromise("No ending.", seen="Expect", event="{}")), scenario.history
    )
    assert (failure.cause, failure.seen, failure.event) == ("crash", None, None)
    assert failure.message == "The backend exited with 1.\nNo ending.\nIts log ends:\nout of memory"


def refused(call):
    history = History(frozenset())
    history.add(call)
    return failure_of(BrokenPromise("In any words.", kind="refused call"), history)


def test_the_refused_part_of_a_request_is_marked_among_its_neighbours():
    failure = refused(ModelCalled(body={"input": [*"abcdefg"]}, refusal="No.", refused_at=("input", 1, "id")))
    assert failure.cause == "refused call"
    assert [(part.path, part.text) for part in failure.request if part.at_fault] == [("input[1]", '"b"')]
    assert len(failure.request) == 4


def test_a_missing_part_of_a_request_is_named():
    failure = refused(ModelCalled(refusal="It is required.", refused_at=("max_tokens",)))
    assert [(part.path, part.text) for part in failure.request] == [("max_tokens", "(missing)")]
