"""`--jobs`: several backends, and the report that one would have given."""

import json
import signal

import psutil
import pytest

from tests.harness.shell import PATIENCE, finish
from tests.stranger.target import write_target
from turnspec.harness import load_target
from turnspec.harness._waiting import until
from turnspec.harness.engine import Engine

STUCK = "Feature: Tides\n" + "".join(
    f"""Scenario: Waiting {number}
    Given the model will use a slow tool
    And the reader has asked "When?" and the tool is running
    And the workspace has a file "stuck" of 1 bytes
    Then the turn is completed
"""
    for number in (1, 2)
)


def results(shell):
    return json.loads((shell.folder / "reports" / "results.json").read_text())


def test_jobs_give_the_same_verdict_as_one(shell):
    write_target(shell.folder, switches=["shows-the-key", "stop-looks-finished"])
    verdicts = []
    for jobs in (1, 3):
        names = (
            "--name",
            "does not accept the key",
            "--name",
            "stops an answer",
            "--name",
            "different server",
        )
        code = shell.run("turnspec", "check", *names, "--jobs", jobs).returncode
        found = results(shell)
        steps = [[step["status"] for step in each["steps"]] for each in found["scenarios"]]
        failures = [
            each["failure"] and (each["failure"]["message"], each["failure"]["seen_in"])
            for each in found["scenarios"]
        ]
        statuses = [each["status"] for each in found["scenarios"]]
        verdicts.append((code, statuses, steps, failures, [each["title"] for each in found["findings"]]))
    assert verdicts[0] == verdicts[1]
    assert (code, {*statuses}) == (1, {"passed", "failed", "unsupported", "not_run"})
    assert "The reader is sent a key or a stack trace" in verdicts[1][-1]
    assert shell.leftovers() == []


def test_a_backend_that_is_already_running_cannot_be_shared(shell):
    done = shell.run("turnspec", "check", "--target", "http://127.0.0.1:1", "--provider-port", 1, "--jobs", 2)
    assert (done.returncode, "it needs a command" in done.stderr) == (2, True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_stops_every_job(shell, number):
    (shell.folder / "stuck.feature").write_text(STUCK)
    running = shell.start("turnspec", "check", "stuck.feature", "--jobs", 2)
    assert until(lambda: len([*shell.temporary.glob("turnspec-*/*/workspace/stuck")]) == 2, PATIENCE)
    running.send_signal(number)
    assert finish(running).returncode != 0
    assert shell.leftovers() == []
    assert number == signal.SIGKILL or results(shell)["interrupted"]


def test_copies_of_the_stranger_share_no_journal(tmp_path):
    """One that restarts ends every open turn in its journal, and would end another copy's too."""
    target = load_target(write_target(tmp_path))
    with Engine(target) as one, Engine(target) as other:
        assert len({journal_of(one), journal_of(other)}) == 2


def journal_of(engine):
    (server,) = psutil.Process(engine.backend._processes[0].pid).children()
    return next(file.path for file in server.open_files() if file.path.endswith("journal.jsonl"))
