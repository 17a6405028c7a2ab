"""Mistakes of kinds that are reported of real products, and whose symptoms point away from their cause."""

from collections import deque
from itertools import count

from aiohttp import web

from . import ai_sdk, approvals, chats, history, replacing
from .switches import defect

_SHARED = deque(maxlen=6)
_WORKERS = count()


def _wrap(is_on, owner, name):
    """The wrapper is given the sound function, and then that function's own arguments."""

    def wrap(wrapper):
        if is_on:
            sound = getattr(owner, name)
            setattr(owner, name, lambda *given, **named: wrapper(sound, *given, **named))

    return wrap


@_wrap(defect("one-conversation-for-everyone"), replacing, "remembered")
def _one_list_for_the_process(sound, turn):
    if turn not in _SHARED:
        _SHARED.append(turn)
    return [*(each for each in _SHARED if each.chat != turn.chat), *sound(turn)]


@_wrap(defect("saves-the-clients-copy-again"), chats, "kept")
def _next_question_brings_a_copy(sound, turn):
    events, turns = sound(turn), chats.CHATS[turn.chat]
    if turn.ending and turn in turns[:-1] and turns[turns.index(turn) + 1].question is not None:
        return [*events[:-1], *(event for event in events if event["kind"] == "say"), events[-1]]
    return events


@_wrap(defect("edit-leaves-the-old-turn"), replacing, "remembered")
def _context_is_only_added_to(sound, turn):
    asked = {each.question_id for each in chats.CHATS[turn.chat]}
    return [*sound(turn), *(each for each in replacing.TAKEN_OUT[turn.chat] if each.question_id in asked)]


@_wrap(defect("repair-drops-the-new-question"), history, "messages_for")
def _history_is_cut_back_to_the_broken_turn(sound, turn, *given):
    messages = sound(turn, *given)
    if any(each.ending and each.ending["how"] == "failed" for each in chats.earlier(turn)[-1:]):
        return messages[: [place for place, each in enumerate(messages) if each["role"] == "user"][-2] + 1]
    return messages


@_wrap(defect("generating-flag-survives-an-error"), chats, "begin")
def _flag_is_cleared_only_on_success(sound, chat, *given, **named):
    if any(turn.ending and turn.ending["how"] == "failed" for turn in chats.CHATS[chat]):
        raise web.HTTPConflict(text="An answer is being generated.")
    return sound(chat, *given, **named)


@_wrap(defect("follow-up-is-stored-first"), chats, "begin")
def _note_what_it_overtook(sound, chat, *given, **named):
    is_early = any(not turn.ending for turn in chats.CHATS[chat])
    turn = sound(chat, *given, **named)
    turn.is_early = is_early
    return turn


def _by_time_of_saving(turns, messages_of):
    messages = []
    for turn in turns:
        question, *answer = messages_of(turn)
        place = len(messages)
        while getattr(turn, "is_early", False) and place and messages[place - 1]["role"] != "user":
            place -= 1
        messages.insert(place, question)
        messages += answer
    return messages


@_wrap(defect("follow-up-is-stored-first"), history, "messages_before")
def _model_is_sent_them_as_saved(sound, turn, from_client):
    earlier = chats.earlier(turn)
    if not any(getattr(each, "is_early", False) for each in earlier):
        return sound(turn, from_client)
    return _by_time_of_saving(earlier, lambda each: history._told(each, history._recalled(each)))


@_wrap(defect("follow-up-is-stored-first"), ai_sdk, "_stored")
def _store_lists_them_as_saved(sound, turn):
    turns = approvals.joined(replacing.stored(turn.chat))
    return _by_time_of_saving(turns, sound) if turn.answer_id == turns[0].answer_id else []


@_wrap(defect("approval-asks-the-model-again"), approvals, "decided")
def _allowed_call_is_dropped(sound, turn):
    return [(call, allowed) for call, allowed in sound(turn) if not allowed]


@_wrap(defect("approval-asks-the-model-again"), approvals, "to_hold")
def _new_calls_count_as_allowed(sound, turn, calls):
    return [] if any(turn.decisions.values()) else sound(turn, calls)


@_wrap(defect("approval-asks-the-model-again"), history, "messages_before")
def _turn_starts_from_its_question(sound, turn, from_client):
    messages = sound(turn, from_client)
    while any(turn.decisions.values()) and messages and messages[-1]["role"] != "user":
        messages.pop()
    return messages


@_wrap(defect("decision-reaches-another-worker"), approvals, "admit")
def _two_workers_take_turns(sound, chat, decisions):
    if next(_WORKERS) % 2 == 0:
        raise web.HTTPConflict(text="That call is not waiting for a decision.")
    sound(chat, decisions)
