import json
from functools import partial, wraps
from typing import Annotated, Literal

import pytest
import redis
from fastapi import FastAPI
from fastapi.testclient import TestClient
from pydantic import BaseModel, Field

from turnspec.client import StreamHydrator
from turnspec.common.errors import UsageError
from turnspec.common.suite_files import SUITE
from turnspec.pipeline import Settings, create_app
from turnspec.replay import CallTool, MockModelFactory, Reply, Say, ScriptedProvider

FIXTURES = MockModelFactory(SUITE / "fixtures", event_delay_ms=0)


@pytest.fixture
def settings(redis_url, tmp_path):
    return partial(Settings, redis_url=redis_url, key_prefix=tmp_path.name, data_dir=tmp_path)


def ask(http, prompt, under="", **body):
    stream = http.get(
        http.post(f"{under}/api/v2/submit", json={"prompt": prompt, **body}).json()["streamUrl"]
    )
    lines = (line.removeprefix("data: ") for line in stream.text.split("\n") if line.startswith("data: "))
    return StreamHydrator().hydrate_from_events(lines)


def test_a_mock_factory_and_the_users_tool_play_a_fixture_with_no_socket(settings):
    tools = {"readFile": lambda filePath: f"all of {filePath}"}  # noqa: N803
    app = create_app(model_factory=FIXTURES, tools=tools, settings=settings(default_model="gpt-5-mini"))
    with TestClient(app) as http:
        run = ask(http, "Summarise README.md.")
        unscripted = ask(http, "Sing.")
    assert [item.type for item in run.output_items] == ["function_call", "function_call_output", "message"]
    assert (run.model_id, run.output_items[1].output) == ("gpt-5-mini", "all of README.md")
    assert unscripted.error.message == "No fixture has the prompt 'Sing.'"


def test_mounted_in_another_app_its_stream_urls_still_lead_to_it(settings):
    pipeline = create_app(model_factory=FIXTURES, settings=settings(api_key="letmein"))
    app = FastAPI(lifespan=lambda _: pipeline.router.lifespan_context(pipeline))
    app.mount("/chat", pipeline)
    with TestClient(app, headers={"x-api-key": "letmein"}) as http:
        assert ask(http, "Say hello.", under="/chat").status == "completed"


def test_with_no_key_a_request_that_came_in_on_another_interface_is_refused(settings):
    # The client makes no connection: it only tells the app which address was reached.
    with TestClient(create_app(settings=settings(), role="api"), base_url="http://192.0.2.1") as http:
        reply = http.get("/api/v2/threads", headers={"host": "localhost"})
    assert (reply.status_code, "TURNSPEC_API_KEY" in reply.text) == (403, True)


class Place(BaseModel):
    town: str


def tides(place: Place, days: Annotated[int, Field(le=7)] = 1, unit: Literal["m", "ft"] = "m") -> Place:
    """The tide table."""
    return Place(town=f"{place.town} {days} {unit}")


def search(json: str = Field("all", description="What to find.")) -> list[str]:
    return [json]


def logged(function):
    @wraps(function)
    def wrapper(**arguments):
        return function(**arguments)

    return wrapper


@logged
async def moon() -> str:
    return "full"


def leak() -> str:
    raise ValueError("bad key sk-of-the-operator")


def test_typed_functions_are_described_checked_and_run(settings):
    calls = [
        ("tides", {"place": {"town": "Looe"}, "days": 2}, True, '{"town":"Looe 2 m"}'),
        (
            "tides",
            {"place": {"town": "Looe"}, "days": 8},
            False,
            "days: Input should be less than or equal to 7",
        ),
        ("tides", {"town": "Looe"}, False, "place: Field required"),
        ("search", {}, True, '["all"]'),
        ("repeat", {"times": 301}, False, "limit of 300 bytes"),
        ("moon", {}, True, "full"),
        ("leak", {}, False, "ValueError: bad key [hidden]"),
    ]
    with ScriptedProvider() as model:
        asked = tuple(CallTool(name, json.dumps(arguments)) for name, arguments, _, _ in calls)
        model.script("Go.", [Reply(asked), Reply((Say("Done."),))])
        chosen = settings(
            anthropic_base_url=model.url, anthropic_api_key="sk-of-the-operator", max_item_bytes=300
        )
        with TestClient(create_app(tools=[tides, search, moon, leak, repeat], settings=chosen)) as http:
            run = ask(http, "Go.")
    outputs = [item for item in run.output_items if item.type == "function_call_output"]
    for output, (_, _, success, words) in zip(outputs, calls, strict=True):
        assert (output.success, words in output.output) == (success, True), output
    described, searching, *_ = model.calls[0].body["tools"]
    schema = described["input_schema"]
    assert (described["description"], schema["required"]) == ("The tide table.", ["place"])
    assert (schema["properties"]["unit"]["enum"], schema["properties"]["days"]["maximum"]) == (["m", "ft"], 7)
    assert searching["input_schema"]["properties"]["json"]["description"] == "What to find."


def repeat(times: int) -> str:
    return "x" * times


def connect(server: redis.Redis) -> None: ...


@pytest.mark.parametrize(
    ("tools", "more", "cause"),
    [
        (lambda: "", {}, "<lambda> needs a name"),
        ({"all": lambda *names: names}, {}, r"\*names cannot be given by name"),
        (connect, {}, "connect cannot be used"),
        ([tides, tides], {}, "two tools named tides"),
        (None, {"tools": "tools.py"}, "TURNSPEC_TOOLS must look like module:attribute"),
        (None, {"tools": "absent:TOOLS"}, "TURNSPEC_TOOLS cannot load absent:TOOLS"),
        (None, {"model_factory": "os:sep"}, "no create_adapter"),
        (None, {"model_factory": "turnspec.replay:MockModelFactory"}, "TURNSPEC_MODEL_FACTORY.*'fixtures'"),
    ],
)
def test_what_cannot_be_used_is_named_at_start_up(settings, tools, more, cause):
    with (
        pytest.raises(UsageError, match=cause),
        TestClient(create_app(tools=tools, settings=settings(**more))),
    ):
        pass


def test_the_log_carries_its_format_and_a_newer_one_is_refused(settings, redis_url):
    chosen = settings()
    key, refusal = (
        f"{chosen.key_prefix}:format",
        "in format 3, and this release reads up to 2: upgrade turnspec",
    )
    with redis.from_url(redis_url) as raw:
        with TestClient(create_app(model_factory=FIXTURES, settings=chosen)) as http:
            run = ask(http, "Say hello.")
            assert raw.type(f"{chosen.key_prefix}:run:{run.id}:events") == b"stream"
            assert raw.set(key, 3, get=True) == b"2"
            for reply in (http.get("/health"), http.post("/api/v2/submit", json={"prompt": "Say hello."})):
                assert (reply.status_code, refusal in reply.text) == (503, True)
        with pytest.raises(UsageError, match=refusal), TestClient(create_app(settings=chosen)):
            pass
        assert raw.get(key) == b"3"
