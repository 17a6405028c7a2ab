"""A protocol that the file describes, and how `init` finds the description. No server."""

import json
import re
from pathlib import Path

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from turnspec.common.errors import UsageError
from turnspec.harness import Driver, Narrator, Run, load_target
from turnspec.harness.backends.target_file import target_of
from turnspec.harness.learning import fields
from turnspec.protocol import SSEFrame, SubmitRequest

URL = 'url = "http://127.0.0.1:3000"\n'
CUSTOM = URL + 'protocol = "custom"\n'
ASKS = 'body = { message = "{prompt}" }\n'
READS = '[frames]\ntext = "raw"\n'
CLOSED = SSEFrame("", Driver.CLOSED)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CUSTOM + ASKS, "frames.text: this key is required"),
        (CUSTOM + READS, "body: nothing here holds the question"),
        (CUSTOM + 'body = { q = "{promt}" }\n' + READS, 'The nearest is "prompt"'),
        (CUSTOM + ASKS + 'transport = "ndjson"\n' + READS, 'there is no transport "ndjson"'),
        (CUSTOM + ASKS + READS + 'endng = "raw"', 'The nearest is "ending"'),
        (CUSTOM + ASKS + READS + 'ending = "data.type = 1"', "frames.ending: this is not JMESPath"),
        (CUSTOM + ASKS + READS + 'command = "x"', "frames.command: this key belongs above"),
        (CUSTOM + ASKS + 'capabilities = ["usage"]\n' + READS, 'no way to check "usage"'),
        (URL + READS, 'frames: this is for protocol = "custom"'),
        (URL + '[routes]\nsubmit = "/s?t={token}"', "{token} needs a [login] table"),
        (URL + '[headers]\nx-key = "{token}"', "{token} needs a [login] table"),
        (URL + '[login]\nroute = "/l"\ntokn = "t"', 'The nearest is "token"'),
        (URL + '[login]\nroute = "/l"\nbody = {}\nform = {}', "either a body or a form"),
        (URL + '[conversation]\nroute = "/c"', "conversation.id: this key is required"),
        (URL + 'provider_host = "172.17.0.1"', "provider_host: this needs a command"),
        (URL + "name = \u201cMine\u201d\n", "line 2 has curly quotes"),
        (URL + 'name = "Mine\u201d\nformat = 1', "line 2 has curly quotes"),
        (URL + '[headers]\nx-key = "${CURLY}"', ".env, line 2: CURLY has curly quotes"),
    ],
)
def test_a_mistake_in_a_description_is_named(tmp_path, text, words):
    (tmp_path / ".env").write_text("OTHER=\u201cnot ours\u201d\nCURLY=\u201cx\u201d\n", encoding="utf-8")
    (tmp_path / "turnspec.toml").write_text(text, encoding="utf-8")
    with pytest.raises(UsageError, match=re.escape(words)):
        load_target(tmp_path / "turnspec.toml")


def driver_for(body=None, routes=None, **frames):
    http = httpx.Client(
        base_url="http://127.0.0.1", transport=httpx.MockTransport(lambda _: httpx.Response(200))
    )
    table = {"url": "http://127.0.0.1", "protocol": "custom", "routes": routes or {}, "frames": frames}
    table["frames"] = {key: value for key, value in frames.items() if value}
    target = target_of(table | {"body": body or {"q": "{prompt}"}}, Path())
    return target.driver(http, target.routes, target.body)


def asking(prompt="Hi", **more):
    return Run(request=SubmitRequest(prompt=prompt), **more)


def frames_of(*events):
    return [each if isinstance(each, SSEFrame) else SSEFrame(json.dumps(each)) for each in events]


def read(driver, *events, run=None):
    translate = driver.translator(run := run or asking())
    told = [payload for frame in frames_of(*events) for payload in translate(frame)]
    return Narrator(run).response(told) if translate.tell.ended else None


def test_a_question_stays_text_in_the_body_and_the_path():
    prompt = 'a "{threadId}" & {runId}/?#'
    driver = driver_for({"q": "Say {prompt}"}, {"ask": "put /ask?q={prompt}"}, text="raw")
    request = driver.stream(asking(prompt))
    assert (request.method, request.url.params["q"]) == ("PUT", prompt)
    assert json.loads(request.content) == {"q": f"Say {prompt}"}


def test_the_backend_may_choose_a_conversations_id_in_its_first_reply():
    driver = driver_for({"id": "{threadId}", "all": "{messages}"}, text="data.t", conversation="data.id")
    first = asking()
    assert json.loads(driver.stream(first).content) == {"all": [{"role": "user", "content": "Hi"}]}
    turn = read(driver, {"id": 7, "t": "Hello"}, CLOSED, run=first)
    sent = json.loads(driver.stream(asking("More", thread_id=first.thread_id, earlier=[turn])).content)
    assert (sent["id"], [each["content"] for each in sent["all"]]) == (7, ["Hi", "Hello", "More"])


def test_thinking_and_tools_are_read_in_order():
    driver = driver_for(
        text="data.say",
        thinking="data.think",
        tool_call="data.tool && {id: data.id, name: data.tool, arguments: data.input}",
        tool_result="data.out && {id: data.id, output: data.out, failed: data.bad}",
    )
    call, result = {"id": 1, "tool": "weather", "input": {}}, {"id": 1, "out": "No", "bad": True}
    turn = read(driver, {"think": "Hm"}, call, result, {"say": "Sorry"}, CLOSED)
    assert [item.type for item in turn.output_items] == [
        "reasoning",
        "function_call",
        "function_call_output",
        "message",
    ]
    assert not turn.output_items[2].success


@pytest.mark.parametrize(
    ("ending", "last", "status"),
    [
        (None, CLOSED, "completed"),
        ("raw == '[DONE]'", SSEFrame("[DONE]"), "completed"),
        ("raw == '[DONE]'", CLOSED, None),
        (None, SSEFrame("reset", Driver.BROKE_OFF), "error"),
        (None, SSEFrame("503 Busy", Driver.REFUSED), "error"),
    ],
)
def test_how_a_turn_ends(ending, last, status):
    turn = read(driver_for(text="raw", ending=ending), SSEFrame("42"), last)
    assert (turn and (turn.status, turn.text)) == (status and (status, "42"))


def test_a_turn_that_the_reader_stopped_ends_as_stopped():
    driver = driver_for(routes={"stop": "/stop/{threadId}"}, text="raw", ending="data.done")
    driver.prepare(run := asking())
    driver.cancel(run)
    assert read(driver, SSEFrame("Hel"), CLOSED, run=run).status == "aborted"


NAMES = st.text("ab -.'\"`\\é", min_size=1, max_size=4)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(NAMES | st.just(0), min_size=1, max_size=4), NAMES | st.just(""))
def test_words_are_found_wherever_they_are_put(path, event):
    def holding(value):
        for step in reversed(path):
            value = [value] if step == 0 else {step: value}
        return SSEFrame(json.dumps(value), event)

    frames = [
        *map(holding, ("Where", " do", " herons", " sleep?")),
        SSEFrame('{"title": "Where do herons sleep?"}'),
    ]
    found = fields.find_words(frames, ["Where do herons sleep?"])
    assert read(driver_for(text=str(found.place)), *frames, CLOSED).text == "Where do herons sleep?"


@pytest.mark.parametrize(
    ("last", "ending"),
    [
        (SSEFrame("", "end"), "event == 'end'"),
        ({"type": "messageComplete"}, "data.type == 'messageComplete'"),
        ({"t": "", "is_final": True}, "data.is_final"),
        ({"type": "send_sources"}, None),
    ],
)
def test_an_ending_is_found_by_what_it_says(last, ending):
    frames = frames_of({"t": "a"}, {"t": " b"}, last)
    assert fields.find_ending(frames, fields.find_words(frames, ["a b"])) == ending


def test_an_error_that_is_shown_as_text_is_found_by_how_it_begins():
    failures = [frames_of({"t": "[Error] 400"}), frames_of({"t": "They"}, {"t": "\n[Error] broke"})]
    error = fields.find_error(failures, frames_of({"t": "Fine"}), "data.t", "They")
    turn = read(driver_for(text="data.t", error=error), *failures[1])
    assert (turn.status, turn.text) == ("error", "They")
