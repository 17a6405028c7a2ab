import json
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.providers.calls import KEY, call_model
from tests.replay.wire import FIXTURES, post, user
from turnspec.replay import CallTool, Rejection, Reply, Say, Think, load_fixture
from turnspec.replay.hydration import check_fixture

TURNSPEC = Path(sys.executable).with_name("turnspec")
SIMPLE = FIXTURES / "anthropic/simple-message.json"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    done = subprocess.run([TURNSPEC, *arguments], capture_output=True, text=True, timeout=60, check=False)
    return done.returncode, done.stdout + done.stderr


@contextmanager
def listening(*arguments):
    with subprocess.Popen(
        [TURNSPEC, *arguments, "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process, re.search(r"http://[\d.]+:\d+", process.stdout.readline())[0]
        finally:
            process.kill()


def test_check_tells_a_difference_from_a_broken_file():
    Path("wrong.json").write_text(SIMPLE.read_text().replace("Honey never", "Milk never"))
    assert run("fixture", "check", FIXTURES)[0] == 0
    status, output = run("fixture", "check", SIMPLE, "wrong.json")
    assert (status, 'wrong.json: output_items[0].content: expected "Milk' in output) == (1, True)
    assert run("fixture", "check", "absent.json") == (2, "broken   absent.json: No such file or directory\n")


def test_import_makes_a_fixture_of_a_capture_and_leaves_its_headers_behind():
    original = json.loads(SIMPLE.read_bytes())
    capture = f"HTTP/2 200\nx-api-key: {KEY}\n\n{''.join(original['chunks']).rstrip()}"
    Path("honey.sse").write_text(capture, encoding="utf-8-sig", newline="\r\n")
    assert run("fixture", "import", "honey.sse", "--prompt", "A fact?") == (0, "Wrote honey.json\n")
    made = json.loads(Path("honey.json").read_bytes())
    assert (made["chunks"], made["model"], made["prompt"]) == (
        original["chunks"],
        "claude-haiku-4.5",
        "A fact?",
    )
    assert (
        made["expected_response"]["output_items"][0]["content"] == "Honey never spoils if it is kept sealed."
    )

    status, output = run("fixture", "import", "honey.sse")
    assert (status, "--force" in output, json.loads(Path("honey.json").read_bytes())) == (2, True, made)


def test_import_refuses_what_is_not_a_stream():
    Path("notes.sse").write_text("Dear diary")
    status, output = run("fixture", "import", "notes.sse")
    assert (status, "notes.sse: not a stream" in output, Path("notes.json").exists()) == (2, True, False)


def test_record_saves_one_turn_and_no_key(model):
    asked = f"Is {KEY} my key?"
    model.script(
        asked, [Rejection(429), Reply((CallTool("look", call_id="c"),)), Reply((Say(f"Yes, {KEY} is."),))]
    )
    for aside in ("Name it.", "Tag it."):
        model.script(aside, [Reply((Say("A title"),))])
    options = ("--upstream", model.url, "--ignore", "name it")
    call = {"type": "function_call", "call_id": "c", "name": "look", "arguments": "{}"}
    result = {"type": "function_call_output", "call_id": "c", "output": "Done."}
    with listening("fixture", "record", "turn.json", *options) as (process, url):
        histories = ["Name it.", asked, asked, "Tag it.", [user(asked), call, result]]
        assert [post(url, "openai", history)[0] for history in histories] == [200, 429, 200, 200, 200]
        assert process.wait(30) == 0
        assert KEY not in process.stdout.read() + Path("turn.json").read_text()
    fixture = load_fixture("turn.json")
    assert [one.reply.parts for one in fixture.calls] == [
        (CallTool("look", "{}", "c"),),
        (Say("Yes, [key] is."),),
    ]
    assert (fixture.prompt, check_fixture(fixture)) == ("Is [key] my key?", None)


@pytest.mark.parametrize("ending", ["data: [DONE]", ""])
def test_chat_completions_can_be_recorded_imported_and_played(model, ending):
    replies = [Reply((Think("Hm."), CallTool("look", call_id="c"))), Reply((Say("Seen it."),))]
    model.script("Look.", replies)
    call = {"id": "c", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    later = [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "."},
    ]
    with listening("fixture", "record", "turn.json", "--upstream", model.url) as (process, url):
        streams = [post(url, "chat", [user("Look."), *more], model="qwen3")[1] for more in ([], later)]
        assert process.wait(30) == 0
    for name, stream in zip(("a.sse", "b.sse"), streams, strict=True):
        Path(name).write_text(stream.decode().replace("data: [DONE]", ending))
    assert run("fixture", "import", "a.sse", "b.sse")[0] == 0
    for fixture in (load_fixture("a.json"), recorded := load_fixture("turn.json")):
        assert (fixture.provider, fixture.model, check_fixture(fixture)) == ("openai-chat", "qwen3", None)
        assert [one.reply.parts for one in fixture.calls] == [reply.parts for reply in replies]
    model.script("Again.", [recorded.calls[1]] * 2)
    assert post(model.url, "chat", "Again.")[1] == streams[1]
    assert call_model(model.url, "anthropic", "Again.").texts() == ["Seen it."]


def test_record_refuses_to_save_a_key_spelt_over_several_deltas(model):
    model.script("Hello.", [Reply((Say(KEY, delta_size=4),))])
    with listening("fixture", "record", "turn.json", "--upstream", model.url) as (process, url):
        assert call_model(url, "anthropic").texts() == [KEY]
        assert (process.wait(30), Path("turn.json").exists()) == (2, False)


def test_record_saves_a_turn_that_ends_in_a_tool_call_when_interrupted(model):
    model.script("Hello.", [Reply((CallTool("look"),))])
    with listening("fixture", "record", "turn.json", "--upstream", f"{model.url}/v1") as (process, url):
        post(url, "anthropic", "Hello.")
        assert any(line.startswith("Recorded") for line in process.stdout)
        process.terminate()
        assert process.wait(30) == 0
    assert load_fixture("turn.json").expected_response["finish_reason"] == "tool_calls"


@pytest.mark.parametrize("upstream", ["127.0.0.1:9", "http://127.0.0.1:port"])
def test_record_refuses_an_upstream_that_is_not_a_url(upstream):
    status, output = run("fixture", "record", "turn.json", "--port", "0", "--upstream", upstream)
    assert (status, output.startswith("turnspec: --upstream must be")) == (2, True)


def test_record_tells_the_backend_that_the_upstream_is_down_and_saves_nothing():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        upstream = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        with listening("fixture", "record", "turn.json", "--upstream", upstream) as (process, url):
            status, body = post(url, "openai", "Hello.")
            process.terminate()
            assert (status, upstream in body.decode()) == (502, True)
            assert (process.wait(30), Path("turn.json").exists()) == (2, False)


def test_the_provider_plays_your_own_fixtures_and_can_be_lenient():
    Path("honey.json").write_bytes(SIMPLE.read_bytes())
    with listening("provider", "--fixtures", ".", "--lenient") as (_, url):
        answers = [
            call_model(url, "openai", prompt).texts() for prompt in ("Tell me a fun fact.", "Say hello.")
        ]
    assert answers == [["Honey never spoils if it is kept sealed."], ["A short conversation"]]


def test_the_provider_answers_from_fixtures_again_and_again():
    with listening("provider") as (process, url):
        for _ in range(2):
            assert call_model(url, "anthropic", "Say hello.").texts() == ["Hello there!"]
        assert "no script" in call_model(url, "openai", "Who are you?").error.message
        status, output = run("provider", "--port", url.rpartition(":")[2])
        assert (status, "Cannot listen on port" in output) == (2, True)
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 0
