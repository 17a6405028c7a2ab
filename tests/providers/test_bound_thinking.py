"""On the newest Claude models a thread goes on, whatever changes between its turns."""

import asyncio

import pytest

from tests.providers.calls import Heard, factory_for
from turnspec.protocol import ToolSpec
from turnspec.providers import ModelRequest, PromptPart, ResultPart, Turn
from turnspec.replay import CallTool, Reply, Say, ScriptedProvider, Think

MODEL = "claude-opus-5-5"
SAME, BRIEF, TOOLED = {}, {"instructions": "Be brief."}, {"tools": [ToolSpec(name="look")]}


async def converse(url, steps):
    """Each step holds the options of one model call. `oldest` is the first turn that it is sent."""
    factory, turns = factory_for(url), []
    for step in steps:
        last = turns[-1].parts[-1] if turns else None
        answers = last and last.kind == "call"
        opening = (
            ResultPart(call_id=last.call_id, output=".", success=True) if answers else PromptPart(text="Go.")
        )
        turns.append(Turn(provider_id="anthropic", model=MODEL, parts=[opening]))
        options, heard = dict(step), Heard()
        request = ModelRequest(turns=turns[options.pop("oldest", 0) :], **options)
        async for event in factory.create_adapter("anthropic", MODEL).stream(request):
            heard.add(event)
        stored = turns[-1].model_copy(update={"parts": [opening, *heard.parts]}).model_dump_json()
        turns[-1] = Turn.model_validate_json(stored)
    await factory.aclose()


@pytest.mark.parametrize("ending", [Say("Done."), CallTool("look")])
@pytest.mark.parametrize(
    ("steps", "sent_back"),
    [
        ([SAME, SAME, SAME], ["0", "1"]),
        ([SAME, BRIEF, BRIEF], ["1"]),
        ([SAME, SAME, TOOLED], []),
        ([SAME, BRIEF, SAME, SAME], ["0", "2"]),
    ],
)
def test_thinking_goes_back_only_while_what_it_followed_is_unchanged(steps, sent_back, ending):
    assert thinking_sent_last(steps, ending) == sent_back


def test_a_trimmed_history_keeps_only_the_thinking_made_since():
    assert thinking_sent_last([SAME, SAME, {"oldest": 1}, {"oldest": 1}], Say("Done.")) == ["2"]


def thinking_sent_last(steps, ending):
    with ScriptedProvider() as model:
        model.script("Go.", [Reply((Think(str(number)), ending)) for number in range(len(steps))])
        asyncio.run(converse(model.url, steps))
    assert "bound_to" not in str([call.body for call in model.calls])
    return [part.text for part in model.calls[-1].conversation if part.kind == "reasoning"]
