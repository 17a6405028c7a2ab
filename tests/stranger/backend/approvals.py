"""Calls that wait for the reader. All that is known of them is in their conversation's events."""

from copy import copy
from uuid import uuid4

from aiohttp import web

from . import chats
from .models import parsed
from .switches import choice, defect

_NEEDS_APPROVAL = {"refund"}
_MODELS_IDS = {}


def unused_id(turn, call_id):
    """A decision names its call by id, and some models use one again."""
    used = {event.get("id") for each in chats.CHATS[turn.chat] for event in each.events}
    is_taken = call_id in used and not defect("trusts-the-models-call-ids")
    own = f"call_{uuid4().hex}" if is_taken or choice("call-ids-of-its-own") else call_id
    if defect("keeps-decisions-by-the-models-id"):
        _MODELS_IDS[own] = call_id
    return own


def to_hold(turn, calls):
    allowed_before = any(any(each.decisions.values()) for each in chats.CHATS[turn.chat])
    if defect("runs-without-approval") or (defect("one-yes-covers-the-chat") and allowed_before):
        return []
    if defect("asks-only-for-a-lone-call") and len(calls) > 1:
        return []
    return [call for call in calls if call["name"] in _NEEDS_APPROVAL and not _is_small(call)]


def _is_small(call):
    return choice("approves-small-refunds") and (parsed(call["arguments"]) or {}).get("amount", 101) <= 100


def admit(chat, decisions):
    """Only the conversation's last turn can have calls that are waiting."""
    turns = chats.CHATS[chat] if defect("approvals-can-be-replayed") else chats.CHATS[chat][-1:]
    if defect("held-calls-live-in-memory"):
        turns = [turn for turn in turns if turn.task]
    if decisions.keys() - {event["id"] for turn in turns for event in turn.events if event["kind"] == "hold"}:
        raise web.HTTPConflict(text="That call is not waiting for a decision.")


def decided(turn):
    """Each call that this turn settles, and whether it may run."""
    events = (event for each in chats.earlier(turn) for event in each.events)
    calls = {event["id"]: event for event in events if event["kind"] == "call"}
    kept = {_MODELS_IDS.get(call_id, call_id): allowed for call_id, allowed in turn.decisions.items()}
    for call_id in turn.decisions if not defect("drops-approvals") else ():
        allowed = kept[_MODELS_IDS.get(call_id, call_id)]
        if defect("one-yes-covers-the-step"):
            yield calls[call_id], any(turn.decisions.values())
        elif allowed or not defect("denied-calls-stay-open"):
            yield calls[call_id], allowed or defect("any-decision-is-a-yes")


def joined(turns):
    """To the AI SDK's client, an answer and all that follows a decision on it are one message."""
    whole = []
    for turn in turns:
        if turn.decisions and chats.kept(turn) == [turn.ending] != turn.events:
            continue  # it broke off, so the message stays as it was last saved
        if turn.decisions and whole:
            whole[-1] = first = copy(whole[-1])
            first.events, first.over = [*first.events[:-1], *turn.events], turn.over
        else:
            whole.append(turn)
    return whole
