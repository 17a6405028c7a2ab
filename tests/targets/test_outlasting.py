"""A run ends with a report, in bounded memory and with nothing left running."""

import json
import signal
import sys
from pathlib import Path

import pytest

from tests.harness.shell import PATIENCE, finish
from turnspec.harness._waiting import until

UNRULY = Path(__file__).with_name("servers") / "unruly.py"
SHORT = 'Given the model will answer "Yes"\nWhen the reader asks "Well?"\nThen the answer contains "Yes"\n'
LONG = """Given the model will write 15,000 words, one at a time
When the reader asks "Well?"
Then every turn is completed
"""
WAITING = (
    'Given the model will answer "Yes"\nWhen the reader asks "Well?"\nThen the stored answer reads "Yes"\n'
)
MOST_MEMORY = 400_000_000
# A process starts with its parent's peak as its own. So a small one stands between the tests and the run.
METER = """import os, subprocess, sys
print(os.wait4(subprocess.Popen(sys.argv[1:], stdout=sys.stderr).pid, 0)[2].ru_maxrss)"""


def start(shell, habit, *scenarios, settings="capabilities = []", options=(), under=()):
    command = json.dumps([sys.executable, str(UNRULY), habit])
    target = f'protocol = "ai-sdk"\nurl = "http://127.0.0.1:{{port}}"\ncommand = {command}\n'
    (shell.folder / "turnspec.toml").write_text(target + settings)
    cases = "".join(f"Scenario: Number {number}\n{steps}" for number, steps in enumerate(scenarios))
    (shell.folder / "own.feature").write_text(f"Feature: Own\n{cases}")
    return shell.start(*under, Path(sys.executable).with_name("turnspec"), "check", "own.feature", *options)


def results(shell):
    return json.loads((shell.folder / "reports" / "results.json").read_text())


def own_scenarios(shell):
    return [each for each in results(shell)["scenarios"] if each["name"].startswith("Number")]


@pytest.mark.parametrize(
    ("habit", "times", "options"),
    [("deltas", 1, ["--jobs=1"]), ("large-deltas", 4, ["--jobs=1"]), ("line", 2, ["--jobs=2"])],
)
def test_a_stream_with_no_end_fails_in_bounded_memory(shell, habit, times, options):
    peak = finish(
        start(shell, habit, *[SHORT] * times, options=options, under=("python", "-c", METER))
    ).stdout
    assert int(peak) * (1 if sys.platform == "darwin" else 1024) < MOST_MEMORY
    scenarios = own_scenarios(shell)
    assert len(scenarios) == times
    for scenario in scenarios:
        assert "far more than the model said" in scenario["failure"]["message"]
        assert scenario["evidence"]["turns"][0]["frames"]


def test_a_long_answer_is_read_whole(shell):
    assert finish(start(shell, "none", LONG)).returncode == 0


def test_a_store_that_sends_only_heartbeats_fails(shell):
    done = finish(
        start(shell, "heartbeats", WAITING, settings='capabilities = ["store"]\npatience_seconds = 2')
    )
    assert done.returncode == 1
    assert "did not answer GET /api/chat/" in done.stdout


def test_a_command_that_detaches_is_stopped(shell):
    assert finish(start(shell, "detached", SHORT)).returncode == 0
    assert shell.leftovers() == []


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGQUIT])
def test_a_killed_run_leaves_nothing(shell, number):
    (workspace := shell.folder / "files").mkdir()
    settings = 'capabilities = ["store"]\nredis = true\nworkspace = "files"'
    process = start(shell, "detached", WAITING, settings=settings)
    assert until((shell.folder / "serving").exists, PATIENCE)
    process.send_signal(number)
    assert process.wait(PATIENCE) == -number
    assert shell.leftovers() == []
    assert [*workspace.iterdir()] == []


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_run_whose_output_is_closed_stops_and_reports(shell, jobs):
    process = start(
        shell, "none", *[SHORT] * 6, settings="capabilities = []\nredis = true", options=[f"--jobs={jobs}"]
    )
    process.stdout.close()
    assert process.stderr.read() == ""
    assert process.wait(PATIENCE) == 2
    assert results(shell)["interrupted"]
    assert own_scenarios(shell)[0]["status"] == "passed"
    assert shell.leftovers() == []
