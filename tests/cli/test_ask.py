import signal
import socket

import pytest

from tests.harness.shell import finish
from turnspec.client import Client
from turnspec.harness import Harness
from turnspec.replay import CallTool, Hold, Reply, Say, Think

ESCAPES = "\x1b[2J\x1b]0;title\x07\x9b1m\x08\r[bold]"
AS_TEXT = "\ufffd[2J\ufffd]0;title\ufffd\ufffd1m\ufffd[bold]"


@pytest.fixture(scope="module")
def harness():
    with Harness(settings={"TURNSPEC_API_KEY": "letmein"}) as running:
        yield running


def ask(shell, harness, *arguments):
    (shell.folder / ".env").write_text("TURNSPEC_API_KEY=letmein")
    return shell.start("turnspec", "ask", "--url", harness.url, *arguments)


def test_only_the_answer_goes_to_stdout_and_the_models_text_stays_text(shell, harness):
    call = CallTool("fail", '{"reason": "\\u001b[2J"}')
    harness.provider.script("Draw.", [Reply((Think(ESCAPES), call)), Reply((Say(f"Olá {ESCAPES}"),))])
    done = finish(ask(shell, harness, "Draw.", "--model=gpt-5-codex", "--thread=art"))
    assert (done.returncode, done.stdout) == (0, f"Olá {AS_TEXT}\n")
    assert done.stderr.splitlines() == [
        AS_TEXT,
        f"-> fail {call.arguments}",
        "<- RuntimeError: \ufffd[2J",
        "[stop, 40 tokens] thread art",
    ]


def test_a_turn_that_fails_exits_1_and_keeps_its_words(shell, harness):
    harness.provider.script("Try.", [Reply((Say("Half an"),), fault="cut")])
    done = finish(ask(shell, harness, "Try."))
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "Half an\n", 1)


def test_words_show_as_they_come_and_ctrl_c_stops_the_turn(shell, harness):
    harness.provider.script("When?", [Reply((Say("High tide is at six"),))], [Hold("High tide")])
    asking = ask(shell, harness, "When?", "--thread=tides")
    assert asking.stdout.read(9) == "High tide"
    asking.send_signal(signal.SIGINT)
    done = finish(asking)
    assert (done.returncode, done.stderr.strip()) == (130, "[stopped] thread tides")
    with Client(harness.url, api_key="letmein") as client:
        assert client.hydrate(client.thread("tides").runs[0].id).status == "aborted"


def test_a_closed_pipe_stops_the_turn_and_names_the_thread(shell, harness):
    holds = [Hold("Low tide"), Hold("Low tide is")]
    harness.provider.script("And?", [Reply((Say("Low tide is at noon"),))], holds)
    asking = ask(shell, harness, "And?", "--thread=ebb")
    assert asking.stdout.read(8) == "Low tide"
    asking.stdout.close()
    harness.provider.release(holds[0])
    assert asking.stderr.read().strip() == "[stopped] thread ebb"
    with Client(harness.url, api_key="letmein") as client:
        assert client.hydrate(client.thread("ebb").runs[0].id).status == "aborted"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["Hello", "--url=http://127.0.0.1:{port}"], "Start one with `turnspec serve`"),
        (["Hello", "--url=localhost:{port}"], "--url should look like http://"),
        (["Hello", "--model=llama"], "provider of llama is not known: give --provider"),
        ([" "], "turnspec: prompt is required"),
        (["caf\udce9"], "not UTF-8"),
    ],
    ids=["no backend", "no scheme", "refused", "empty", "bytes"],
)
def test_a_mistake_gets_one_line(shell, harness, arguments, words):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        done = finish(ask(shell, harness, *(each.format(port=deaf.getsockname()[1]) for each in arguments)))
    assert (done.returncode, done.stderr.count("\n"), words in done.stderr) == (2, 1, True), done.stderr
