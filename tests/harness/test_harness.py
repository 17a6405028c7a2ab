import gc
import socket
import tempfile
import warnings

import httpx
import pytest
import redis

from turnspec.client import Client
from turnspec.harness import BrokenPromise, CannotTell, Harness, Target
from turnspec.replay import CallTool, Hold, Reply, Say, ScriptedProvider, Think

HELLO = "Say hello."


@pytest.fixture(scope="module")
def running():
    with Harness() as harness:
        yield harness


@pytest.fixture
def harness(running):
    running.reset()
    return running


def test_a_turn_is_submitted_consumed_hydrated_and_read_from_the_store(harness):
    run = harness.submit("Tell me a fun fact.", provider_id="anthropic")
    other = harness.submit("Name a red fruit.", model="gpt-5-mini")
    events = harness.consume_sse(run)
    response = harness.hydrate(events)
    assert (events[0].type, events[-1].type) == ("response_start", "response_done")
    assert (response.model_id, response.text[:11]) == ("claude-haiku-4.5", "Honey never")
    assert (response.id, response.thread_id, response.turn_id) == (run.run_id, run.thread_id, run.turn_id)
    assert response == harness.hydrate(run.run_id) == harness.get_persisted_response(run)
    assert harness.hydrate().id == harness.get_persisted_response().id == other.run_id
    assert httpx.get(run.stream_url).text.count("\ndata: ") == len(events)


def test_a_thread_keeps_its_model_and_takes_a_tool_output_with_no_prompt(harness):
    harness.provider.script("List.", [Reply((CallTool("ls", call_id="c1"),)), Reply((Say("Empty."),))])
    first = harness.submit("List.", model="claude-sonnet-4.5", tools=[{"name": "ls"}])
    assert harness.hydrate().finish_reason == "tool_calls"
    harness.submit(thread_id=first.thread_id, tool_outputs=[{"call_id": "c1", "output": ""}])
    assert (harness.hydrate().model_id, harness.hydrate().text) == ("claude-sonnet-4.5", "Empty.")


def test_scripted_thinking_is_not_shown_if_the_question_does_not_ask_for_it(harness):
    harness.provider.script("Why?", [Reply((Think("Hm."), Say("Because.")))])
    response = harness.hydrate(harness.submit("Why?", model="claude-sonnet-4.5"))
    assert [item.content for item in response.output_items] == ["Because."]


def test_reset_forgets_scripts_and_conversations_whoever_began_them(harness):
    hold = Hold("")
    harness.provider.script("Wait.", [Reply((Say("Yes."),))] * 2, [hold])
    run = harness.submit(HELLO)
    with Client(harness.url) as client:
        client.submit("Wait.")
        assert hold.reached.wait(20)
        harness.reset()
        assert (client.threads().threads, harness.provider.calls) == ([], [])
    with pytest.raises(CannotTell, match="since it was last reset"):
        harness.hydrate(run)
    harness.submit("Wait.")
    assert harness.hydrate().error.code == "provider_rejected"
    assert "no script" in harness.provider.calls[0].refusal


def test_misuse_is_explained(harness):
    with pytest.raises(BrokenPromise, match="provider of llama is not known"):
        harness.submit(HELLO, model="llama")
    with pytest.raises(CannotTell, match=r"call setup\(\)"):
        Harness().submit(HELLO)
    with pytest.raises(ValueError, match="not a target"):
        Harness(Target(url=harness.url, provider_port=1), tools="mine:TOOLS")


def test_it_loads_the_callers_modules_and_cleans_up_whatever_the_temporary_folder(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(
        "from turnspec.common.suite_files import SUITE\n"
        "from turnspec.replay import MockModelFactory\n"
        "MODELS = MockModelFactory(SUITE / 'fixtures')\n"
        "def readFile(filePath: str): return 'my own'\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    (temporary := tmp_path / ("too long for a socket? " * 5)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    gc.collect()
    with warnings.catch_warnings(record=True, action="always", category=ResourceWarning) as unclosed:
        harness = Harness(tools="mine:readFile", model_factory="mine:MODELS")
        for _ in range(2):
            harness.setup()
        try:
            harness.submit("Summarise README.md.")
            assert (harness.hydrate().output_items[1].output, harness.provider.calls) == ("my own", [])
            address = ("127.0.0.1", httpx.URL(harness.url).port)
        finally:
            for _ in range(2):
                harness.cleanup()
        del harness
        gc.collect()
    assert ([str(each.message) for each in unclosed], list(temporary.iterdir())) == ([], [])
    with socket.socket() as probe:
        assert probe.connect_ex(address) != 0


@pytest.mark.parametrize("given_in", ["environment", "settings"])
def test_on_a_users_machine_it_touches_neither_their_provider_nor_their_keys(
    given_in, redis_url, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    theirs = {b"codex:ready": [b"their-run"], b"codex:run:theirs:events": [b"event"], b"other": [b"value"]}
    settings = {"REDIS_URL": redis_url} if given_in == "settings" else {}
    with ScriptedProvider() as real, redis.from_url(redis_url) as raw:
        raw.flushall()
        for key, values in theirs.items():
            raw.rpush(key, *values)
        (tmp_path / ".env").write_text(f"ANTHROPIC_API_KEY=sk-real\nANTHROPIC_BASE_URL={real.url}\n")
        outside = {"openai_base_url": f"{real.url}/v1", "OPENAI_API_KEY": "sk-real", "HTTP_PROXY": real.url}
        outside |= {"TURNSPEC_KEY_PREFIX": "codex", "TURNSPEC_DATA_DIR": str(tmp_path / "data")}
        for name, value in (outside | ({} if settings else {"REDIS_URL": redis_url})).items():
            monkeypatch.setenv(name, value)
        with Harness(settings=settings) as harness:
            for model in ("gpt-5-mini", "claude-haiku-4.5"):
                run = harness.submit(HELLO, model=model)
                assert harness.get_persisted_response().status == "completed"
            (log,) = raw.keys(f"*:run:{run.run_id}:events")
            assert log.startswith(b"turnspec-")
        assert {key: raw.lrange(key, 0, -1) for key in raw.scan_iter()} == theirs
        assert (real.calls, (tmp_path / "data").exists()) == ([], False)


def test_it_will_not_share_a_prefix_on_a_users_redis(redis_url):
    with pytest.raises(CannotTell, match="a prefix of its own"):
        Harness(settings={"REDIS_URL": redis_url, "TURNSPEC_KEY_PREFIX": "codex"}).setup()
