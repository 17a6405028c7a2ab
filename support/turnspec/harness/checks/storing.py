"""What the backend keeps, and when two accounts of a turn are the same."""

from typing import Any

from turnspec.harness.checks.answers import reads
from turnspec.harness.checks.comparing import as_json, expect_same
from turnspec.harness.checks.parts import expect_parts_stored
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history import History, Turn
from turnspec.harness.history._turn import produced
from turnspec.harness.history.parts import StoredResponse
from turnspec.protocol import FunctionCall, FunctionCallOutput, Message, OutputItem, Reasoning, Response


def stored_as_seen(history: History) -> None:
    history.need("store")
    turns = [turn for turn in history.turns or [history.turn] if not turn.given_up]
    turns = [turn for turn in turns if not turn.view.was_left] or turns
    for turn in filter(is_meant_to_be_stored, turns):
        expect_same_turn(turn, stored_response(turn), "What is stored differs from what the reader saw")
        expect_parts_stored(turn, stored_response(turn))
    if not all(map(is_meant_to_be_stored, turns)):
        history.need("partial-answers")


def stored_answer_reads(turn: Turn, text: str) -> None:
    if not is_meant_to_be_stored(turn):
        turn.history.need("partial-answers")
    if not reads(turn, seen := stored_response(turn).text, text):
        raise BrokenPromise("The stored answer is not what the model said.", expected=text, seen=seen)


def is_meant_to_be_stored(turn: Turn) -> bool:
    """An answer that was stopped or broke off need be stored only if the backend claims to keep those."""
    return "partial-answers" in turn.history.claims or turn.completed or not turn.view.ended


def expect_same_turn(turn: Turn, other: Response, complaint: str) -> None:
    expected, seen = _accounts(turn, other)
    for field in expected:
        expect_same(f"{complaint}, in its {field}.", expected[field], seen[field])


def is_still_growing(turn: Turn, stored: Response) -> bool:
    """Whether this could be the answer as the store listed it a moment before its end."""
    if "contract" in turn.history.claims:
        return False
    if not turn.view.ended:
        return turn.scripted_answer.startswith(stored.text) and turn.scripted_answer != stored.text
    whole, part = (each["output_items"] for each in _accounts(turn, stored))
    begins_alike = _flat(whole, results=False).startswith(_flat(part, results=False))
    return begins_alike and len(_flat(part)) < len(_flat(whole))


def lacks_parts(turn: Turn, stored: Response) -> bool:
    """A store may get a turn's citations and cards a moment after its text."""
    try:
        expect_parts_stored(turn, stored)
    except BrokenPromise:
        return True
    return False


def stored_response(turn: Turn) -> Response:
    if turn.stored is None:
        raise BrokenPromise("The store does not have the turn.")
    return turn.stored.response


def _accounts(turn: Turn, other: Response) -> list[dict[str, Any]]:
    unread = other.unread if isinstance(other, StoredResponse) else set()
    return [_account(turn, each, unread) for each in (turn.response, other)]


def _account(turn: Turn, response: Response, unread: set[str]) -> dict[str, Any]:
    """The parts of a response in which the reader's account and any other must agree.

    On the contract that is nearly everything. Other protocols promise no times, ids or model names.
    """
    claims = turn.history.claims
    if "contract" in claims:
        return response.model_dump(mode="json", include=set(Response.model_fields) - {"updated_at"})
    items: list[dict[str, Any]] = []
    shown = _with_each_result_after_its_call([item for item in produced(response) if item.type not in unread])
    failed = {item.call_id for item in shown if isinstance(item, FunctionCallOutput) and not item.success}
    for item in shown:
        if isinstance(item, FunctionCall | FunctionCallOutput):
            if item.call_id not in failed or "tool-failures" in claims:
                arguments = {"arguments": as_json(item.arguments)} if isinstance(item, FunctionCall) else {}
                items.append(item.model_dump(include={"type", "name", "success"}) | arguments)
        elif isinstance(item, Message) or (isinstance(item, Reasoning) and "reasoning" in claims):
            if not items or items[-1]["type"] != item.type:  # a store may join neighbouring texts
                items.append({"type": item.type, "content": ""})
            items[-1]["content"] += item.content
    if items and "content" in items[-1]:  # no reader sees the space after the last word
        items[-1]["content"] = items[-1]["content"].rstrip()
    return {"output_items": items}


def _with_each_result_after_its_call(items: list[OutputItem]) -> list[OutputItem]:
    """A stream gives results as they come, and a store may keep each with its call."""
    groups: list[list[OutputItem]] = []
    calls: dict[str, list[OutputItem]] = {}
    for item in items:
        if isinstance(item, FunctionCallOutput) and item.call_id in calls:
            calls[item.call_id].append(item)
            continue
        groups.append([item])
        if isinstance(item, FunctionCall):
            calls[item.call_id] = groups[-1]
    return [item for group in groups for item in group]


def _flat(items: list[dict[str, Any]], *, results: bool = True) -> str:
    kept = (item for item in items if results or item["type"] != "function_call_output")
    return "".join(f"\0{item['type']}\0{item.get('content', item)}" for item in kept)
