"""What features/agent_bridge.feature leaves out, through the real pipeline. The agent runs its prompt."""

import json
import sys
from base64 import b64decode
from pathlib import Path

import httpx
import pytest

from turnspec.harness import Harness

EXAMPLE = Path(__file__).parents[2] / "examples" / "agent" / "word_count.py"
AGENT = """
import base64, itertools, json, os, sys
ids = itertools.count()
def send(kind, **payload):
    print(json.dumps({"v": 1, "type": kind, "id": str(next(ids)), "payload": payload}), flush=True)
def hear():
    return json.loads(input())["payload"]
def collect(markdown="", **more):
    send("collection_start", markdown=markdown, **more)
    hear()
def finish(value):
    collect(json.dumps(value))
    send("complete", accepted_transfer_count=0)
start = hear()
exec(start["prompt"])
"""
AGENTS = {
    "runner": [sys.executable, "-I", "-S", "-c", AGENT],
    "counter": [sys.executable, "-I", "-S", str(EXAMPLE)],
    "missing": ["no-such-program"],
}
SETTINGS = {
    "TURNSPEC_AGENTS": json.dumps(AGENTS),
    "TURNSPEC_AGENT_ENV": "SEARCH_TOKEN, REGION",
    "SEARCH_TOKEN": "a-token-for-searching",
    "REGION": "north",
    "TURNSPEC_MAX_LINE_BYTES": "20000",
    "TURNSPEC_MAX_ITEM_BYTES": "10000",
}


@pytest.fixture(scope="module")
def harness():
    with Harness(settings=SETTINGS) as running:
        yield running


def play(harness, source, model="runner", **options):
    return harness.hydrate(harness.submit(source, provider_id="agent", model=model, **options))


def finding(harness, source, **options):
    response = play(harness, source, **options)
    assert response.error is None
    return json.loads(response.output_items[-1].content)


def log_of(harness, response):
    log = harness.scenario.backend.cluster.workers[0].log()
    return log[log.index(response.id) :]


def test_the_example_agent_counts_warns_and_attaches(harness):
    response = play(harness, "Count README.md and absent.txt", "counter")
    words = len(harness.scenario.workspace.read("README.md").split())
    *_, conclusion, attachment = response.output_items
    assert (response.status, response.provider_id, response.finish_reason) == ("completed", "agent", "stop")
    assert conclusion.content == f"- README.md: {words} words"
    assert ["absent.txt" in warning for warning in conclusion.warnings] == [True]
    assert b64decode(attachment.data).decode().split() == ["file,words", f"README.md,{words}"]
    assert harness.get_persisted_response().output_items == response.output_items


def test_start_carries_the_submit_and_the_earlier_tool_calls(harness):
    source = "send('tool_request', tool='fail', parameters={'reason': 'no'}); hear(); finish(1)"
    first = play(harness, source)
    options = {"thread_id": first.thread_id, "instructions": "Be brief", "max_output_tokens": 77}
    start = finding(harness, "finish(start)", **options)
    assert start["system_instruction"] == "Be brief"
    assert start["model_descriptor"] == {
        "id": "runner",
        "context_window_tokens": None,
        "max_output_tokens": 77,
    }
    assert start["history"] == [
        {"type": "message", "role": "user", "content": source},
        {"type": "function_call", "call_id": "0", "name": "fail", "arguments": '{"reason": "no"}'},
        {"type": "function_call_output", "call_id": "0", "output": "RuntimeError: no", "success": False},
        {"type": "message", "role": "assistant", "content": "1"},
    ]


def test_a_tool_that_needs_approval_is_neither_offered_nor_run(harness):
    source = "send('tool_request', tool='refund', parameters={'order': 'A'}); finish([start, hear()])"
    start, reply = finding(harness, source)
    offered = {tool["name"] for tool in start["tools"]}
    assert ("fail" in offered, "refund" in offered) == (True, False)
    assert (reply["result"], "needs the user's approval" in reply["error"]) == (None, True)


def test_a_model_can_follow_an_agent_whose_turn_broke_off(harness):
    first = play(harness, "send('delta', text='Wait'); send('tool_request', tool='wait'); sys.exit()")
    second = harness.submit("Tell me a fun fact.", model="gpt-5-mini", thread_id=first.thread_id)
    assert (first.status, harness.hydrate(second).status) == ("error", "completed")


@pytest.mark.parametrize(
    ("source", "code", "words"),
    [
        ("os.kill(os.getpid(), 9)", "agent_exited", "was killed by signal 9"),
        ("os.close(1); import signal; signal.pause()", "agent_exited", "closed its stdout"),
        ("collect(); send('error', code='mine', message='x' * 5000)", "mine", "x" * 4096),
        (
            "collect(); send('transfer', name='a', media_type='b', data='not base64!'); hear()",
            "agent_protocol_error",
            "refused in state COLLECTING. Its payload.data must be base64",
        ),
        ("send('delta', text='x' * 20000)", "agent_protocol_error", "20,000 bytes (TURNSPEC_MAX_LINE_BYTES)"),
        ("send('delta', text='x' * 10001); hear()", "item_too_large", "TURNSPEC_MAX_ITEM_BYTES"),
    ],
    ids=["killed", "mute", "long error", "not base64", "long line", "long item"],
)
def test_a_failure_has_a_code_and_a_cause(harness, source, code, words):
    error = play(harness, source).error
    assert (error.code, words in error.message, len(error.message) <= 4096) == (code, True, True)


def test_a_command_that_cannot_be_run_is_named(harness):
    error = play(harness, "Hello", "missing").error
    assert error.code == "agent_not_started"
    assert "missing (TURNSPEC_AGENTS) cannot be run: No such file" in error.message


def test_a_file_over_the_item_limit_is_declined_and_the_turn_goes_on(harness):
    response = play(
        harness,
        "collect(); send('transfer', name='big', media_type='b', data='AAAA' * 3400); ack = hear();"
        " send('complete', accepted_transfer_count=int(ack['accepted']))",
    )
    assert (response.status, response.output_items) == ("completed", [])
    assert "sent a file that was declined: 'big: An item grew past" in log_of(harness, response)


def test_a_result_that_cannot_fit_in_a_line_becomes_an_error(harness):
    harness.scenario.workspace.write("accents.txt", "é" * 4000)  # 8 KB as an item, and 24 KB escaped
    source = "send('tool_request', tool='readFile', parameters={'filePath': 'accents.txt'}); finish(hear())"
    assert finding(harness, source) == {
        "result": None,
        "error": "The output does not fit in a line of 20,000 bytes (TURNSPEC_MAX_LINE_BYTES).",
    }


def test_a_character_split_between_deltas_is_joined_and_not_repeated(harness):
    response = play(
        harness,
        r"send('delta', text='\ud83d'); send('delta', text='\ude00'); collect('\U0001f600');"
        " send('complete', accepted_transfer_count=0)",
    )
    assert [item.content for item in response.output_items] == ["😀"]


def test_only_named_variables_are_passed_on(harness):
    names = set(finding(harness, "finish(list(os.environ))"))
    usual = {"PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "TZ", "LANG"}
    assert {name for name in names - usual if not name.startswith(("LC_", "__CF"))} == {
        "SEARCH_TOKEN",
        "REGION",
    }


def test_a_passed_on_secret_is_hidden_and_stderr_cannot_pass_for_the_workers_own_lines(harness):
    response = play(
        harness,
        r"token = os.environ['SEARCH_TOKEN']; print('using', token);"
        r" print('\x1b[2J', token, file=sys.stderr);"
        " send('error', code='denied', message=token + ' was refused')",
    )
    log = log_of(harness, response)
    assert response.error.message == "[hidden] was refused"
    assert "'using [hidden]'" in log
    assert "\n  | \\x1b[2J [hidden]\n" in log
    assert SETTINGS["SEARCH_TOKEN"] not in log


def test_endless_noise_is_logged_only_at_first(harness):
    response = play(harness, "[print('noise', number) for number in range(100)]; finish(1)")
    log = log_of(harness, response)
    assert (response.text, log.count("'noise "), log.count("No more of this")) == ("1", 20, 1)


def test_an_agent_cannot_be_given_the_callers_tools(harness):
    body = {"model": "runner", "prompt": "pass", "tools": [{"name": "look", "parameters": {}}]}
    reply = httpx.post(f"{harness.url}/api/v2/submit", json=body, trust_env=False)
    assert (reply.status_code, "only the pipeline's own tools" in reply.text) == (400, True)
