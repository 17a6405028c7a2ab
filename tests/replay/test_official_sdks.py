"""The vendors' own SDKs read every fixture and every kind of reply as it was meant."""

import json

import anthropic
import httpx2
import openai
import pytest

from tests.replay.wire import FIXTURES, user
from turnspec.replay import CallTool, Rejection, Reply, Say, Think, load_fixture

each_api = pytest.mark.parametrize("api", ["openai", "anthropic", "chat"])
AWKWARD = 'Zoë said "😀"\u2028and\r\nleft \\ 100%b '
REPLIES = {
    "text": Reply((Say("One two three."),), usage=(21, 9)),
    "empty": Reply(),
    "awkward": Reply((Say(AWKWARD),), bytes_per_write=5),
    "small deltas": Reply((Say("Deltas of three.", delta_size=3),), deltas_per_second=2000),
    "everything": Reply((Think("Hm, well."), Say("Looking."), CallTool("a", '{"x":"é"}'), CallTool("b"))),
}
STOPS = {
    "openai": {"stop": None, "length": "max_output_tokens", "content_filter": "content_filter"},
    "anthropic": {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"},
    "chat": {"stop": "stop", "length": "length", "content_filter": "content_filter"},
}


class SDKs:
    """Each method gives the parts, the usage, and the API's word for the ending."""

    def __init__(self, url):
        self.open_ai = openai.OpenAI(api_key="k", base_url=f"{url}/v1", max_retries=0)
        self.claude = anthropic.Anthropic(api_key="k", base_url=url, max_retries=0)

    def openai(self, *, stream=True):
        request = {"model": "gpt-5-mini", "input": "Hello.", "reasoning": {"summary": "auto"}}
        if stream:
            with self.open_ai.responses.stream(**request) as streamed:
                events = list(streamed)
            assert [event.sequence_number for event in events] == list(range(len(events)))
            response = events[-1].response
            deltas = (event.delta for event in events if event.type == "response.output_text.delta")
            assert "".join(deltas) == response.output_text
        else:
            response = self.open_ai.responses.create(**request)
        openai.types.responses.Response.model_validate(response.to_dict(warnings=False))
        parts = []
        for item in response.output:
            if item.type == "function_call":
                parts.append((item.name, json.loads(item.arguments)))
            elif item.type == "reasoning":
                parts.append(Think(item.summary[0].text))
            else:
                parts += [
                    Say(part.text) if part.type == "output_text" else part.refusal for part in item.content
                ]
        reason = response.incomplete_details and response.incomplete_details.reason
        return parts, (response.usage.input_tokens, response.usage.output_tokens), reason

    def anthropic(self, *, stream=True):
        request = {"model": "claude-haiku-4-5", "max_tokens": 2000, "messages": [user("Hello.")]}
        request["thinking"] = {"type": "enabled", "budget_tokens": 1024}
        if stream:
            with self.claude.messages.stream(**request) as streamed:
                message = streamed.get_final_message()
        else:
            message = self.claude.messages.create(**request)
        read = {
            "text": lambda block: Say(block.text),
            "thinking": lambda block: block.signature and Think(block.thinking),
            "tool_use": lambda block: (block.name, block.input),
        }
        parts = [read[block.type](block) for block in message.content]
        return parts, (message.usage.input_tokens, message.usage.output_tokens), message.stop_reason

    def chat(self, *, stream=True):
        request = {"model": "gpt-5-mini", "messages": [user("Hello.")]}
        if stream:
            with self.open_ai.chat.completions.stream(
                **request, stream_options={"include_usage": True}
            ) as streamed:
                list(streamed)
                completion = streamed.current_completion_snapshot
        else:
            completion = self.open_ai.chat.completions.create(**request)
        message, usage = completion.choices[0].message, completion.usage
        parts = [Think(thought)] if (thought := getattr(message, "reasoning_content", None)) else []
        parts += [Say(message.content)] if message.content else [message.refusal] if message.refusal else []
        parts += [
            (call.function.name, json.loads(call.function.arguments)) for call in message.tool_calls or ()
        ]
        return parts, (usage.prompt_tokens, usage.completion_tokens), completion.choices[0].finish_reason


@pytest.fixture(scope="module")
def sdks(running):
    clients = SDKs(running.url)
    with clients.open_ai, clients.claude:
        yield clients


def meant(part):
    return (part.name, json.loads(part.arguments)) if isinstance(part, CallTool) else type(part)(part.text)


@each_api
@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("reply", REPLIES.values(), ids=REPLIES)
def test_a_reply_is_read_as_written(model, sdks, api, reply, stream):
    model.script("Hello.", [reply])
    parts, usage, _ = getattr(sdks, api)(stream=stream)
    assert (parts, usage) == ([meant(part) for part in reply.parts], reply.usage)


@each_api
@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("*/*.json")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_a_fixture_is_read_as_its_expected_response(model, sdks, api, path):
    fixture = load_fixture(path)
    model.script("Hello.", fixture.calls)
    answers = [getattr(sdks, api)() for _ in fixture.calls]
    read = {
        "message": lambda item: Say(item["content"]),
        "reasoning": lambda item: Think(item["content"]),
        "function_call": lambda item: (item["name"], json.loads(item["arguments"])),
    }
    items, usage = fixture.expected_response["output_items"], fixture.expected_response["usage"]
    expected = [read[item["type"]](item) for item in items if item["type"] in read]
    assert [part for parts, _, _ in answers for part in parts] == expected
    assert sum(tokens[0] for _, tokens, _ in answers) == usage["prompt_tokens"]
    assert sum(tokens[1] for _, tokens, _ in answers) == usage["completion_tokens"]


@each_api
@pytest.mark.parametrize("stop", ["stop", "length", "content_filter"])
def test_each_stop_has_the_apis_own_word(model, sdks, api, stop):
    model.script("Hello.", [Reply((Say("So far"),), stop=stop)])
    assert getattr(sdks, api)() == ([Say("So far")], (12, 8), STOPS[api][stop])


@each_api
def test_a_refusal_is_marked_as_one(model, sdks, api):
    model.script("Hello.", [Reply((Say("I will not."),), stop="refusal")])
    parts, _, reason = getattr(sdks, api)()
    assert (parts, reason == "refusal") == (
        ([Say("I will not.")], True) if api == "anthropic" else (["I will not."], False)
    )


@each_api
@pytest.mark.parametrize(
    ("call", "errors"),
    [
        (Rejection(401), (openai.AuthenticationError, anthropic.AuthenticationError)),
        (Rejection(429, 2), (openai.RateLimitError, anthropic.RateLimitError)),
        (Rejection(500), (openai.InternalServerError, anthropic.InternalServerError)),
        (Reply((Say("So"),), fault="error"), (openai.APIError, anthropic.APIStatusError)),
        (Reply((Say("So"),), fault="malformed"), (json.JSONDecodeError,)),
        (
            Reply((Say("So"),), fault="cut"),
            (httpx2.RemoteProtocolError, openai.APIConnectionError, anthropic.APIConnectionError),
        ),
    ],
)
def test_trouble_raises_the_matching_error(model, sdks, api, call, errors):
    model.script("Hello.", [call])
    with pytest.raises(errors):
        getattr(sdks, api)()


@pytest.mark.parametrize("history", ["whole", "by reference", "previous response"])
def test_the_openai_sdks_tool_loop_is_accepted(model, sdks, history):
    model.script("Hello.", [Reply((Think("Hm."), CallTool("look", call_id="c"))), Reply((Say("Seen."),))])
    create = sdks.open_ai.responses.create
    first = create(model="gpt-5-mini", input="Hello.", store=history != "whole")
    result = {"type": "function_call_output", "call_id": "c", "output": "Done."}
    references = [{"type": "item_reference", "id": item.id} for item in first.output]
    request = {
        "whole": {"input": [user("Hello."), *first.output, result], "store": False},
        "by reference": {"input": [user("Hello."), *references, result]},
        "previous response": {"input": [result], "previous_response_id": first.id},
    }
    assert create(model="gpt-5-mini", **request[history]).output_text == "Seen."
    assert [part.kind for part in model.calls[1].conversation] == ["prompt", "reasoning", "call", "result"]
