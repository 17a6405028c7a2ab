"""A backend on an API that lacks what a scenario scripts, or gives its calls no ids, is not blamed for it."""

import json
import subprocess
import sys
from pathlib import Path

from tests.checks.histories import Playing, answer, call, history
from turnspec.harness.checks import LAWS, approvals

FEATURE = """
Feature: On Ollama
  Scenario: An answer
    Given the model will answer "At nine"
    When the reader asks "When is the train?"
    Then the finished answer reads "At nine"

  Scenario: A refusal
    Given the model will decline with "I will not"
    When the reader asks "Pick a lock."
    Then the reader is shown an answer or an error
"""


def test_init_alone_gets_a_verdict_and_what_the_api_cannot_say_is_unsupported(tmp_path):
    def turnspec(*arguments):
        command = [sys.executable, "-m", "turnspec", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    server = f"{sys.executable} {Path(__file__).with_name('small_server.py')} ollama"
    body = json.dumps({"message": "{prompt}", "thread": "{threadId}"})
    turnspec("init", "--url", "http://127.0.0.1:{port}/chat", "--command", server, "--body", body)
    (tmp_path / "features/first.feature").write_text(FEATURE)
    said = turnspec("check", "features/first.feature")
    assert "1 passed, 1 unsupported" in said
    assert "Ollama's API has no way to say that the model declined." in said


def test_a_held_call_may_have_an_id_of_the_backends_own():
    asked = Playing(history(), approval_tool="look").model(call("the models"))
    asked.shown(asked.tell.call("own", "look", "{}"), asked.tell.ask_approval("own", "look", "{}"))
    approvals.approval_is_asked(asked.shown(asked.tell.finish()).turn)
    allowed = Playing(asked.history, approval_tool="look", decisions={"own": True}, follows=(0,))
    allowed.shown(allowed.tell.result("own", "paid")).model(answer("Done.")).answered("Done.")
    approvals.approval_tool_ran(allowed.history, 1)
    LAWS["paired"](allowed.history)
