"""Mistakes from public bug reports that were chosen blind. docs/how-it-works/stranger.md gives the method."""

import asyncio
from itertools import pairwise

from . import agent, ai_sdk, approvals, chats, completions, history, models, streams
from .reported import _wrap
from .switches import defect


def _has(turn, *kinds):
    return any(event["kind"] in kinds for event in turn.events)


@_wrap(defect("never-asks-for-usage"), models, "_openai")
def _no_stream_options(sound, *given):
    url, headers, body = sound(*given)
    del body["stream_options"]
    return url, headers, body


@_wrap(defect("waits-for-a-role"), models, "_events")
async def _no_message_without_one(sound, response):
    is_named = response.url.name == "messages"
    async for event in sound(response):
        is_named |= any(each.get("delta", {}).get("role") == "assistant" for each in event.get("choices", ()))
        yield event
    if not is_named:
        await asyncio.Event().wait()  # the error is thrown where nothing catches it


@_wrap(defect("refuses-an-empty-call-type"), completions, "_read_piece")
def _type_is_an_enum(sound, piece, calls):
    if piece.get("type") not in {None, "function"}:
        raise ValueError(piece["type"])
    sound(piece, calls)


@_wrap(defect("repair-moves-the-save-offset"), chats, "kept")
def _saves_from_the_length_before_the_repair(sound, turn):
    """Each question that has no answer is merged into the next, so the save skips one more message.

    The first that it skips is the new question, which was saved as it arrived.
    """
    before = chats.earlier(turn) if turn in chats.CHATS[turn.chat] else ()
    merged = sum(not _has(each, "say", "think", "call") for each in before)
    return turn.events[-1:] if merged > 1 and turn.ending else sound(turn)


@_wrap(defect("stop-ends-everyones-turns"), ai_sdk, "_latest")
def _one_flag_for_the_process(sound, request, **named):
    own = sound(request, **named)
    if own and request.path.endswith("/stop"):
        for turn in [turn for turns in chats.CHATS.values() for turn in turns if not turn.ending]:
            turn.stop()
    return own


@_wrap(defect("an-error-replaces-the-conversation"), agent.Agent, "_fail")
def _saves_the_error_alone(sound, self, turn, error):
    for each in chats.earlier(turn):
        chats.remove(each)
    sound(self, turn, error)


@_wrap(defect("streams-no-calls"), streams.View, "_tool")
def _only_the_store_has_them(sound, self, event):
    return () if self._live else sound(self, event)


@_wrap(defect("sends-empty-placeholders"), history, "_told")
def _row_is_made_before_the_first_token(sound, turn, events):
    is_empty = turn.ending and not _has(turn, "say", "think", "call")
    return [*sound(turn, events), *[history.assistant([])] * bool(is_empty)]


@_wrap(defect("sends-empty-placeholders"), models, "_openai_message")
def _row_is_sent_as_it_is(sound, message):
    return sound(message) or (None if message["parts"] else {"role": "assistant", "content": ""})


@_wrap(defect("a-call-clears-unfinished-thinking"), models, "_openai_message")
def _only_text_ends_the_thinking(sound, message):
    if parts := message.get("parts"):
        lost = [one for one, other in pairwise(parts) if (one["kind"], other["kind"]) == ("think", "call")]
        message = message | {"parts": [part for part in parts if part not in lost]}
    return sound(message)


@_wrap(defect("stop-at-an-approval-deletes-the-chat"), chats.Turn, "stop")
def _session_is_thrown_away(sound, turn):
    sound(turn)
    if _has(turn, "hold") and chats.CHATS[turn.chat][-1:] == [turn]:
        for each in [*chats.CHATS[turn.chat]]:
            chats.remove(each)


@_wrap(defect("every-decision-fails"), approvals, "decided")
def _tool_is_looked_up_without_its_rule(sound, turn):
    for call, _ in sound(turn):
        raise ValueError(f"{call['name']} needs no approval.")
    return ()
