"""Holding a turn to its fixture's `expected_response`, as far as the backend claims to show it."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from turnspec.harness.checks import premises
from turnspec.harness.checks.comparing import as_json
from turnspec.harness.errors import BrokenPromise, CannotTell
from turnspec.harness.history import History
from turnspec.harness.history._turn import produced
from turnspec.protocol.difference import difference

Json = dict[str, Any]
_SHOWN_WITH = {
    "usage": "usage",
    "finish_reason": "finish-reasons",
    "model_id": "model-choice",
    "provider_id": "model-choice",
}
_ON_ANY_PROTOCOL = {"status", "output_items", "usage", "finish_reason"}
_OF_ITEMS_ON_ANY_PROTOCOL = {"type", "content", "name", "arguments", "success"}


def fixtures_match(history: History) -> None:
    followed = [(turn, turn.asked.fixture) for turn in history.turns if turn.asked.fixture is not None]
    if not followed:
        raise CannotTell("No turn followed a fixture. Is the question spelt as the fixture's prompt is?")
    for turn, fixture in followed:
        if "reasoning" in history.claims:
            premises.thinking_was_asked_for(turn)
        response = turn.response
        seen = response.model_copy(update={"output_items": produced(response)}).model_dump(mode="json")
        if found := difference(_same_spacing(_fair(fixture, history.claims)), _same_spacing(seen)):
            raise BrokenPromise(f'The answer to "{turn.asked.cue}" differs from its fixture at {found}.')


def _fair(expected: Mapping[str, Any], claims: Collection[str]) -> Json:
    """The part of a fixture's expected response that this backend claims to show."""
    whole = "contract" in claims
    hidden = {key for key, capability in _SHOWN_WITH.items() if capability not in claims}
    fair = {
        key: expected[key] for key in expected if (whole or key in _ON_ANY_PROTOCOL) and key not in hidden
    }
    if isinstance(items := fair.get("output_items"), list):
        fair["output_items"] = [
            {key: value for key, value in item.items() if whole or key in _OF_ITEMS_ON_ANY_PROTOCOL}
            for item in items
            if "reasoning" in claims or item.get("type") != "reasoning"
        ]
    return fair


def _same_spacing(response: Json) -> Json:
    """Rewrites each call's arguments in one form, since a backend may parse them and write them out again."""
    if not isinstance(items := response.get("output_items"), list):
        return response
    respaced = [
        item | {"arguments": json.dumps(as_json(item["arguments"]), sort_keys=True)}
        if item.get("arguments", "any") != "any"
        else item
        for item in items
    ]
    return response | {"output_items": respaced}
