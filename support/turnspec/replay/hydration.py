"""The Response that a fixture's frames make, worked out with no pipeline."""

from collections.abc import Iterator, Sequence

from turnspec.protocol import (
    Cancelled,
    ErrorDetail,
    FunctionCall,
    Message,
    OutputItem,
    Reasoning,
    Response,
    Usage,
)
from turnspec.protocol.difference import difference
from turnspec.providers import CallPart
from turnspec.replay._earlier_fixtures import reduce_events
from turnspec.replay._fixture_call import FixtureCall
from turnspec.replay._reply import Say, Think
from turnspec.replay._wire import Json
from turnspec.replay.fixture import Fixture


def check_fixture(fixture: Fixture) -> str | None:
    """How the fixture differs from its own `expected_response`. Only a pipeline makes tool outputs."""
    expected = fixture.expected_response
    if fixture.event_chunks:
        return difference(*reduce_events(fixture.event_chunks, expected, fixture.provider, fixture.model))
    seen = response_of(fixture.calls, fixture.model, fixture.prompt)
    if isinstance(items := expected.get("output_items"), list):
        for place, item in enumerate(items):  # taken on trust, so that the other items keep their places
            if isinstance(item, dict) and item.get("type") == "function_call_output":
                seen["output_items"].insert(place, item)
    return difference(expected, seen)


def response_of(calls: Sequence[FixtureCall], model: str, prompt: str | None) -> Json:
    last = calls[-1]
    usages = [call.usage for call in calls if call.usage]
    return Response(
        id="",
        turn_id="",
        thread_id="",
        model_id=model,
        provider_id=last.api,
        created_at=0,
        updated_at=0,
        input=prompt,
        status="error" if last.failure else "completed",
        output_items=[item for call in calls for item in items_of(call)],
        usage=sum(usages, Usage()) if usages else None,
        finish_reason=last.finish_reason,
        error=ErrorDetail(code=last.failure.code, message=last.failure.message) if last.failure else None,
    ).model_dump(mode="json")


def items_of(call: FixtureCall) -> Iterator[OutputItem]:
    whole = {part.call_id for part in call.wire.parts if isinstance(part, CallPart)}
    for part in call.reply.parts:
        if isinstance(part, Say):
            yield Message(id="", content=part.text)
        elif isinstance(part, Think):
            yield Reasoning(id="", content=part.text)
        elif part.call_id in whole:
            yield FunctionCall(id="", name=part.name, arguments=part.arguments, call_id=part.call_id)
        else:
            yield Cancelled(id="")
