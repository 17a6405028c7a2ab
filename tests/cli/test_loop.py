"""`check --failed`, `--watch` and `--debug`, and `steps`, on a small backend of the project's own."""

import json
import os
import pty
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack
from datetime import UTC, datetime

import pytest

from tests.harness.shell import PATIENCE, finish
from turnspec.cli._feature_names import paths_named
from turnspec.common.errors import UsageError
from turnspec.gherkin.editions import FEATURES
from turnspec.harness._waiting import until
from turnspec.report.files import begin_report
from turnspec.runner.failed import failed_in

BACKEND = """
import json, os, time, urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Chat(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))["prompt"]
        body = json.dumps({"model": "gpt-5-mini", "messages": [{"role": "user", "content": asked}]}).encode()
        headers = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
        call = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers)
        answer = json.load(urllib.request.urlopen(call))["choices"][0]["message"]["content"]
        with open(f"chat-{time.time_ns()}.json", "w"):
            pass
        if asked == "When?":
            FAULT
        self.send_response(200)
        self.send_header("content-type", "text/plain")
        self.end_headers()
        self.wfile.write(answer.encode())

ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Chat).serve_forever()
"""
TARGET = f"""
protocol = "custom"
transport = "text"
url = "http://127.0.0.1:{{port}}"
command = [{json.dumps(sys.executable)}, "-S", "app.py"]
edition = 1
routes = {{ ask = "/" }}
body = {{ prompt = "{{prompt}}" }}
"""
FEATURE = """Feature: Tides
  Scenario Outline: Asking
    Given the model will answer "At six"
    When the reader asks "<question>"
    Then the finished answer reads "At six"

    Examples:
      | question |
      | Where?   |
      | When?    |
"""
BROKEN = "answer = 'Never'"


def save(shell, fault):
    (shell.folder / "app.py").write_text(BACKEND.replace("FAULT", fault))


@pytest.fixture(autouse=True)
def project(shell):
    (shell.folder / "turnspec.toml").write_text(TARGET)
    (shell.folder / "mine.feature").write_text(FEATURE)


def statuses(shell):
    results = json.loads((shell.folder / "reports" / "results.json").read_text())
    return {each["row"]["question"]: each["status"] for each in results["scenarios"]}


def listen(file):
    """All that has been written so far, and a way to wait for more."""
    heard = []

    def read():
        with ExitStack() as stack:
            stack.push(lambda *_: True)  # a terminal that is closed raises an error
            heard.extend(iter(lambda: os.read(file, 4096).decode(errors="replace"), ""))

    threading.Thread(target=read, daemon=True).start()

    def wait_for(words, times=1):
        assert until(lambda: "".join(heard).count(words) >= times, 3 * PATIENCE), "".join(heard)
        return "".join(heard)

    return wait_for


def test_what_failed_is_remembered_through_an_edit_and_a_backend_that_will_not_start(shell):
    save(shell, BROKEN)
    first = shell.run("turnspec", "check", "mine.feature", "--baseline", "none-yet")
    assert (first.returncode, statuses(shell)) == (1, {"Where?": "passed", "When?": "failed"})
    assert "no baseline at none-yet" in first.stderr
    save(shell, "a syntax error")
    assert shell.run("turnspec", "check", "--failed").returncode == 2
    save(shell, "pass")
    moved = FEATURE.replace("| question |\n", "| question |\n      | Why?     |\n")
    (shell.folder / "mine.feature").write_text(moved)
    assert shell.run("turnspec", "check", "--failed").returncode == 0
    assert statuses(shell) == {"Why?": "not_run", "Where?": "not_run", "When?": "passed"}
    assert shell.run("turnspec", "check", "--failed").stdout.startswith("Nothing failed in the last run.")
    begin_report(datetime.now(UTC), shell.folder / "reports")  # as a run that is then killed does
    with pytest.raises(UsageError, match="did not finish"):
        failed_in(shell.folder / "reports")


def test_a_report_names_our_chapter_even_if_the_project_has_one_of_that_name(tmp_path):
    (own := tmp_path / "features" / "tools.feature").parent.mkdir()
    own.write_text(FEATURE)
    assert paths_named(["tools.feature:12", "tools"], tmp_path) == [
        f"{FEATURES / 'tools.feature'}:12",
        str(own),
    ]


def test_the_projects_features_are_read_without_a_file_too(shell):
    (shell.folder / "turnspec.toml").unlink()
    (shell.folder / "features").mkdir()
    (shell.folder / "mine.feature").rename(shell.folder / "features" / "mine.feature")
    assert "Where?" in shell.run("turnspec", "check", "--dry-run", "--name", "Asking").stdout


def test_a_save_reruns_what_failed_and_then_the_rest(shell):
    save(shell, BROKEN)
    watcher = shell.start("turnspec", "check", "mine.feature", "--watch", "--failed")  # with no report yet
    wait_for = listen(watcher.stdout.fileno())
    wait_for("Waiting for a file")
    assert statuses(shell)["When?"] == "failed"
    save(shell, "pass")
    said = wait_for("Waiting for a file", 2)
    *_, failed, rest = said.replace("Checking the rest", "Saved: app.py\n").split("Saved: app.py\n")
    assert ("1 passed" in failed, "2 passed" in rest) == (True, True)
    watcher.send_signal(signal.SIGINT)
    assert finish(watcher).returncode == 0
    assert not shell.leftovers()


def test_a_breakpoint_is_no_defect_and_has_the_terminal_when_debugging(shell):
    save(shell, "breakpoint()")
    plain = shell.run("turnspec", "check", "mine.feature")
    assert (plain.returncode, "--debug" in plain.stdout) == (2, True)
    (shell.folder / "turnspec.toml").write_text(f"patience_seconds = 0.001\n{TARGET}")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "turnspec", "check", "--failed", "--debug"]
    ends = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(command, cwd=shell.folder, env=shell.environment, **ends) as run:
        try:
            wait_for = listen(ours)
            wait_for("(Pdb) ")
            os.write(ours, b"p answer.upper()\n")
            wait_for("AT SIX")
            os.write(ours, b"continue\n")
            assert run.wait(PATIENCE) == 0
        finally:
            run.kill()
            os.close(theirs)
            os.close(ours)
    assert statuses(shell)["When?"] == "passed"


def test_steps_lists_what_works_on_this_backend(shell):
    listed = shell.run("turnspec", "steps").stdout
    for words in ('the reader asks "{prompt}"', 'the model is sent "{words}"', "every turn is completed"):
        assert words in listed
    for words in ("presses stop", "needs approval", "Redis", "the agent will", "the limit on", "PIPELINE"):
        assert words not in listed
    assert "Redis is killed" in shell.run("turnspec", "steps", "--all", "redis").stdout


def test_steps_lists_a_pages_sentences_for_a_page(shell):
    controls = 'page = { box = "textarea", question = ".question", answer = ".answer" }'
    (shell.folder / "turnspec.toml").write_text(f'protocol = "page"\nurl = "http://chat.test"\n{controls}')
    assert "the reader reloads the page" in shell.run("turnspec", "steps", "page").stdout
