"""Holding a turn to its fixture's `expected_response`, as far as the backend claims to show it."""

import json
from typing import Any

from turnspec.harness._checks.answers import produced
from turnspec.harness._checks.comparing import as_json
from turnspec.harness._errors import BrokenPromise, CannotTell
from turnspec.harness._stage import Stage
from turnspec.replay._difference import difference

Json = dict[str, Any]
_SHOWN_WITH = {
    "usage": "usage",
    "finish_reason": "finish-reasons",
    "model_id": "model-choice",
    "provider_id": "model-choice",
}
_OF_THE_TOOL = {"name", "arguments", "output"}
_ON_ANY_PROTOCOL = {"status", "output_items", "usage", "finish_reason"}
_OF_ITEMS_ON_ANY_PROTOCOL = {"type", "content", "name", "arguments", "success"}


def expect_fixtures(stage: Stage) -> None:
    followed = [(turn, turn.script.fixture) for turn in stage.turns if turn.script.fixture]
    if not followed:
        raise CannotTell("No turn followed a fixture. Is the question spelt as the fixture's prompt is?")
    for turn, fixture in followed:
        response = stage.finished(turn)
        seen = response.model_copy(update={"output_items": produced(response)}).model_dump(mode="json")
        expected = _fair(stage, fixture.expected_response, tool_was_swapped=turn.script.tool_was_swapped)
        if found := difference(_same_spacing(expected), _same_spacing(seen)):
            raise BrokenPromise(f'The answer to "{turn.script.prompt}" differs from its fixture at {found}.')


def _fair(stage: Stage, expected: Json, *, tool_was_swapped: bool) -> Json:
    offers = stage.backend.offers
    hidden = {key for key, capability in _SHOWN_WITH.items() if not offers(capability)}
    fair = {
        key: value
        for key, value in expected.items()
        if (offers("contract") or key in _ON_ANY_PROTOCOL) and key not in hidden
    }
    if isinstance(items := fair.get("output_items"), list):
        fair["output_items"] = [
            {
                key: value
                for key, value in item.items()
                if (offers("contract") or key in _OF_ITEMS_ON_ANY_PROTOCOL)
                and not (tool_was_swapped and key in _OF_THE_TOOL)
            }
            for item in items
            if offers("reasoning") or item.get("type") != "reasoning"
        ]
    return fair


def _same_spacing(response: Json) -> Json:
    """Backends may parse a call's arguments and write them out again."""
    if not isinstance(items := response.get("output_items"), list):
        return response
    respaced = [
        item | {"arguments": json.dumps(as_json(item["arguments"]), sort_keys=True)}
        if item.get("arguments", "any") != "any"
        else item
        for item in items
    ]
    return response | {"output_items": respaced}
