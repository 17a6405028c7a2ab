"""Ten mistakes that no written scenario meets, since each needs two unusual events, in order.

Each wraps a function of the sound backend, and only when its switch is on. ../hidden.py lists them.
"""

import asyncio
import os

from . import agent, chats, history, replacing, streams, users
from .switches import defect

_LONG = 10  # turns


def hidden(switch, owner, name):
    """The wrapper is given the sound function, and then that function's own arguments."""

    def wrap(wrapper):
        if defect(switch):
            sound = getattr(owner, name)
            setattr(owner, name, lambda *given, **named: wrapper(sound, *given, **named))
        return wrapper

    return wrap


def _how(turn):
    return turn.ending and turn.ending["how"]


def _replaced_by(turn):
    return [each for each in replacing.TAKEN_OUT[turn.chat] if each.question_id == turn.question_id]


# What the others need to know of a turn's past.
@hidden("late-stop-stops-the-regenerated-answer", chats.Turn, "stop")
def _note_late_stop(sound, turn):
    turn.late_stops = getattr(turn, "late_stops", 0) + (_how(turn) == "finished")
    sound(turn)


@hidden("stop-after-rejoining-saves-twice", streams, "send")
@hidden("failure-after-rejoining-crashes", streams, "send")
def _note_rejoining(sound, request, turn, encoder, *, rejoining=False):
    turn.was_rejoined = getattr(turn, "was_rejoined", False) or (rejoining and not turn.ending)
    return sound(request, turn, encoder, rejoining=rejoining)


@hidden("rejoining-after-a-retry-repeats-words", agent, "_pause")
def _note_retry(sound, tries, error):
    asyncio.current_task().has_retried = True
    return sound(tries, error)


@hidden("late-stop-stops-the-regenerated-answer", agent.Agent, "start")
def _stop_flag_is_kept_by_question(sound, self, turn, **options):
    sound(self, turn, **options)
    if any(getattr(each, "late_stops", 0) > 1 for each in _replaced_by(turn)):  # replacing it is one
        turn.stop()


@hidden("stop-after-rejoining-saves-twice", chats, "kept")
def _each_stream_saves_its_copy(sound, turn):
    events = sound(turn)
    if _how(turn) == "stopped" and getattr(turn, "was_rejoined", False):
        return [*(event for event in events if event["kind"] == "say"), *events]
    return events


@hidden("failure-after-rejoining-crashes", agent.Agent, "_fail")
def _second_stream_has_no_handler(sound, self, turn, error):
    sound(self, turn, error)
    if getattr(turn, "was_rejoined", False):
        os._exit(1)


@hidden("rejoining-after-a-retry-repeats-words", streams, "_batches")
async def _each_try_adds_a_listener(sound, turn, rejoining):
    if rejoining and getattr(turn.task, "has_retried", False):
        yield [event for event in turn.events if event["kind"] == "say"]
    async for batch in sound(turn, rejoining):
        yield batch


@hidden("restart-brings-back-edited-turns", chats, "remove")
def _only_the_last_turn_is_removed_on_disk(sound, turn):
    turns = chats.CHATS[turn.chat]
    if turn is turns[-1]:
        sound(turn)
    else:
        turns.remove(turn)


@hidden("stop-after-a-tool-loses-its-result", history, "messages_for")
def _results_are_saved_at_the_end(sound, turn, before, summary):
    stopped = (each for each in chats.earlier(turn) if _how(each) == "stopped")
    unsaved = {event["id"] for each in stopped for event in each.events if event["kind"] == "result"}
    return [each for each in sound(turn, before, summary) if each.get("id") not in unsaved]


@hidden("edit-keeps-the-cache-of-a-long-chat", replacing, "remembered")
def _old_turns_are_cached(sound, turn):
    gone = replacing.TAKEN_OUT[turn.chat]
    return [*gone[:1] * (len(gone) > _LONG), *sound(turn)]


@hidden("regenerating-adds-a-cut-answers-tokens", agent, "_finish")
def _tokens_are_kept_for_continuing(sound, turn, reason, usage):
    cut = [each.ending for each in _replaced_by(turn) if each.ending.get("reason") == "length"]
    sound(turn, reason, agent._sum(usage, cut[-1]["usage"]) if cut else usage)


@hidden("denial-blocks-later-tools", agent, "_run_tool")
def _denial_is_kept_for_the_chat(sound, turn, call):
    if not any(False in each.decisions.values() for each in chats.earlier(turn)):
        sound(turn, call)


@hidden("failure-makes-the-chat-public", users, "chat_for")
def _error_path_saves_no_owner(sound, request, chat, *, unchecked=False):
    ownerless = any(_how(turn) == "failed" for turn in chats.CHATS.get(chat, ()))
    return sound(request, chat, unchecked=unchecked or ownerless)
