"""A run exits 0 only if it checked something, and nothing in it is newly broken."""

import json

import pytest

from tests.checks.histories import Playing, history
from tests.harness.shell import shell_in
from tests.report.leaky_project import asking, project, results
from tests.report.made import results_of, scenario
from turnspec.harness import BrokenPromise, checks
from turnspec.harness.history.facts import OTHER_USER, Tried
from turnspec.harness.outcome import Failure
from turnspec.report import Results
from turnspec.report._junit import junit_files
from turnspec.report.baseline import compare
from turnspec.report.results import Step

TRACE = "The reader was sent a stack trace."


@pytest.fixture
def shell(tmp_path):
    with shell_in(tmp_path) as made:
        yield made


def check(shell, *options):
    return shell.run("turnspec", "check", "own.feature", *options)


def test_a_key_beside_a_known_stack_trace_is_new_and_no_run_replaces_its_baseline(shell):
    project(shell, "trace", asking("Well?"), asking("Again?"))
    assert check(shell, "--report=main").returncode == 1
    assert check(shell, "--baseline=main").returncode == 0
    project(shell, "key", asking("Well?"), asking("Again?"))
    done = check(shell, "--baseline=main")
    assert done.returncode == 1
    assert "the backend's key" in done.stdout
    before = results(shell, "main")
    (shell.folder / "link").symlink_to("main")
    for baseline in ("main", "link/results.json"):
        done = check(shell, f"--baseline={baseline}", "--report=main")
        assert (done.returncode, results(shell, "main")) == (2, before)
        assert "--report" in done.stderr


def failed(*, step=0, **fields):
    steps = [Step(keyword="Then", text=text) for text in ("it ends", "it is stored")]
    steps[step].status = "failed"
    return scenario("a", "Stops", steps=steps, failure=Failure(**{"message": "No."} | fields))


def is_new(then, now, tmp_path, without=()):
    stored = json.loads(results_of(then).model_dump_json())
    for field in without:
        del stored["scenarios"][0]["failure"][field]
    (file := tmp_path / "results.json").write_text(json.dumps(stored))
    return bool(compare(results_of(now), Results.read(file)).newly_broken)


@pytest.mark.parametrize(
    ("then", "now", "new"),
    [
        ({"kind": "key"}, {"kind": "key", "message": "Reworded."}, False),
        ({"kind": "key, stack trace"}, {"kind": "key"}, False),
        ({"kind": "key"}, {"kind": "key, stack trace"}, True),
        ({}, {"kind": "flood"}, True),
        ({"step": 1}, {"step": 0}, True),
        ({}, {"expected": "a", "seen": "b"}, True),
        ({}, {"cause": "refused call"}, True),
        ({"cause": "crash", "step": 1}, {"cause": "crash"}, False),
    ],
)
def test_another_kind_of_failure_is_new(then, now, new, tmp_path):
    assert is_new(failed(**then), failed(**now), tmp_path) == new


@pytest.mark.parametrize(
    ("then", "now", "new"),
    [
        ({"message": TRACE}, {"kind": "stack trace"}, False),
        ({"message": TRACE}, {"kind": "key, stack trace"}, True),
        ({}, {"kind": "flood"}, False),
        ({}, {"cause": "refused call"}, False),
        ({}, {"cause": "crash"}, True),
    ],
)
def test_a_baseline_from_before_there_were_kinds_still_serves(then, now, new, tmp_path):
    assert is_new(failed(**then), failed(**now), tmp_path, without=("kind", "cause")) == new


def test_a_run_that_checks_nothing_cannot_tell(shell):
    project(shell, "none", "@needs.store\n" + asking("Well?"))
    done = check(shell, "--junit=junit")
    assert (done.returncode, "Nothing was checked" in done.stdout) == (2, True)
    assert "<error" in (shell.folder / "junit/TESTS-turnspec.run.xml").read_text()
    (shell.folder / "behave.ini").write_text("[behave]\nrunner = turnspec.runner:Runner\n")
    assert shell.run("behave", "own.feature").returncode == 2
    assert "TESTS-turnspec.run.xml" not in junit_files(results_of(scenario("a", "Stops", "passed")))


def test_a_flood_is_no_ordinary_answer(shell):
    project(shell, "flood")
    assert shell.run("turnspec", "check", "always", "--name=An ordinary answer").returncode == 1
    (failure,) = (
        each["failure"] for each in results(shell)["scenarios"] if each["name"] == "An ordinary answer"
    )
    assert failure["kind"] == "flood"


def test_an_exploration_that_cannot_write_its_report_cannot_tell(shell):
    project(shell, "none")
    (shell.folder / "turnspec.toml").write_text(
        (shell.folder / "turnspec.toml").read_text().partition("other_user")[0]
    )
    done = shell.run("turnspec", "explore", "--seconds=1", "--seed=1", "--report=own.feature/reports")
    assert done.returncode == 2
    assert "could not be written" in done.stdout


@pytest.mark.parametrize(
    ("reply", "listed"),
    [
        ("200 []", False),
        ('200 {"total": 2, "user": {"id": 2}, "chats": [{"id": 12, "userId": 2, "at": "2 May"}]}', False),
        ('200 [{"id": 7, "messages": [{"id": 2}]}]', False),
        ('403 {"error": "Chat 2 is not yours"}', False),
        ('200 {"chats": [{"id": 2}]}', True),
        ('200 [{"chat_id": "2"}]', True),
        ("200 [1, 2]", True),
        ('200 {"2": {"title": "Mine"}}', True),
        ('200 <a href="/chats/2">Mine</a>', True),
    ],
)
def test_a_numbered_chat_is_given_away_only_where_it_is_listed(reply, listed):
    playing = Playing(history(), thread_id="2").answered("Porto")
    playing.add(Tried, who=OTHER_USER, what="look", replies=(reply,), lists=True)
    try:
        checks.nothing_is_given_away(playing.history)
    except BrokenPromise:
        assert listed
    else:
        assert not listed
