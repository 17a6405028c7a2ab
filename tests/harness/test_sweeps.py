"""A sweep's failure names its moments, and the plain scenario that it gives really runs."""

import json
import re
import subprocess
import sys
from operator import methodcaller
from pathlib import Path

import pytest

from tests.stranger.target import write_target
from turnspec.harness import actions, checks, load_target
from turnspec.harness.actions import sweeps
from turnspec.harness.actions.asking import ChooseModel
from turnspec.harness.capabilities import CAPABILITIES
from turnspec.harness.engine import Engine, Step

ROOT = Path(__file__).parents[2]


def failures(folder, *features):
    command = [sys.executable, "-m", "turnspec", "check", *features, "--config", folder, "--report", folder]
    console = subprocess.run(command, capture_output=True, text=True, check=False, cwd=folder)
    results = json.loads((folder / "results.json").read_text())
    played = [each for each in results["scenarios"] if each["status"] == "failed"]
    return [each["failure"]["message"] for each in played], console.stdout


def test_the_plain_scenario_for_a_moment_fails_as_the_sweep_did(tmp_path):
    write_target(tmp_path, switches=["stop-misses-a-running-tool"])
    sweep = (ROOT / "features" / "every_moment.feature").read_text().splitlines()
    line = sweep.index("    Scenario: Wherever the reader presses Stop") + 1
    (message, *_), console = failures(tmp_path, f"every_moment.feature:{line}")
    complaint, _, *scenario = message.splitlines()
    assert complaint.endswith("It went wrong in 1 of 13 cases: while a tool runs.")
    assert scenario[-1].strip() in console

    (tmp_path / "plain.feature").write_text("\n".join(["Feature: Plain", *scenario]))
    (again, *_), _ = failures(tmp_path, "plain.feature")
    assert again == complaint.partition(" It went wrong")[0]


@pytest.mark.parametrize("disturbance", sweeps.DISTURBANCES)
def test_every_action_of_every_moment_has_a_sentence(disturbance):
    phases = sweeps.DISTURBANCES[disturbance].phases
    for claims in (CAPABILITIES.keys(), {"history"}):
        moments = (each for each in sweeps.MOMENTS if each.needs in {"", *claims} and each.part != "call")
        steps = [action for each in moments for phase in phases(each, "Porto", claims) for action in phase]
        assert [action for action in steps if str(action) == repr(action)] == []
        assert steps


def test_thinking_that_was_never_asked_for_is_not_checked(tmp_path):
    with Engine(load_target(write_target(tmp_path, switches=["asks-for-no-thinking"]))) as engine:
        script = [
            ChooseModel("claude-haiku-4.5"),
            actions.WillThink("It is Sunday"),
            actions.WillAnswer("Nine"),
        ]
        reads = Step(
            lambda scenario: checks.thinking_reads(scenario.settled_turn(), "It is Sunday"), is_check=True
        )
        for ask in (actions.Ask("When?", "It is"), actions.Ask("When?")):
            engine.begin().run([*(Step(methodcaller("do", each)) for each in (*script, ask)), reads])
            outcome = engine.end()
            assert outcome.status == "unsupported"
            assert "did not ask the provider to show" in outcome.reason


def test_the_manual_gives_the_floor_of_every_capability():
    floors = (ROOT / "docs/reference/capabilities.md").read_text().split("## Floors")[1].split("\n## ")[0]
    assert CAPABILITIES.keys() - {*re.findall(r"`([\w-]+)`", floors)} == set()
