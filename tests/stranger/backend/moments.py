"""Mistakes that show only at some moments of a turn, or only where a capability is lacking.

With them are the sound things to do about two questions at once, other than a queue.
"""

import asyncio
from collections import defaultdict

from aiohttp import web

from . import agent, chats, completions, history, models, replacing, streams
from .reported import _wrap
from .switches import choice, defect

_STOP_STRING = "<|end|>"
_STOPPED, _UNSAVED = set(), defaultdict(list)


def _running(chat):
    return [turn for turn in chats.CHATS[chat] if not turn.ending]


def _has_used_a_tool(turn):
    return any(event["kind"] == "result" for event in turn.events)


@_wrap(choice("refuses-a-second-question"), chats, "begin")
def _busy(sound, chat, *given, **named):
    if _running(chat):
        raise web.HTTPConflict(text="An answer is being written.")
    return sound(chat, *given, **named)


@_wrap(choice("a-second-question-takes-over"), chats, "begin")
def _interrupts(sound, chat, *given, **named):
    for turn in _running(chat):
        turn.stop()
    return sound(chat, *given, **named)


@_wrap(choice("retells-old-tool-calls"), history, "_recalled")
def _as_text(sound, turn):
    if turn.ending.get("reason") == "tool-calls":
        return sound(turn)
    return [
        {"kind": "say", "text": f" [A tool gave: {event['output']}] "} if event["kind"] == "result" else event
        for event in sound(turn)
        if event["kind"] in {"say", "result"}
    ]


@_wrap(defect("stop-reaches-the-first-call-alone"), chats.Turn, "stop")
def _later_steps_have_no_signal(sound, turn):
    return turn.add("end", how="stopped") if _has_used_a_tool(turn) else sound(turn)


@_wrap(defect("stop-misses-a-running-tool"), chats.Turn, "stop")
def _only_a_call_to_the_model_is_aborted(sound, turn):
    in_a_tool = turn.events and turn.events[-1]["kind"] == "call"
    return turn.add("end", how="stopped") if in_a_tool else sound(turn)


@_wrap(defect("late-stop-lingers") or defect("late-stop-is-found-by-a-poll"), chats.Turn, "stop")
def _flag_is_for_the_conversation(sound, turn):
    if turn.ending:
        _STOPPED.add(turn.chat)
    sound(turn)


@_wrap(defect("late-stop-lingers"), agent.Agent, "start")
def _next_turn_finds_the_flag(sound, self, turn, **named):
    sound(self, turn, **named)
    if turn.chat in _STOPPED:
        turn.stop()
        _STOPPED.remove(turn.chat)


@_wrap(defect("late-stop-is-found-by-a-poll"), agent.Agent, "start")
def _next_turn_finds_the_flag_later(sound, self, turn, **named):
    sound(self, turn, **named)
    if turn.chat in _STOPPED:
        _STOPPED.remove(turn.chat)
        asyncio.get_running_loop().call_later(0.3, lambda: turn.ending or turn.stop())


@_wrap(defect("hang-up-goes-unheard"), streams, "send")
async def _saved_only_for_a_reader_who_stays(sound, request, turn, *given, **named):
    try:
        return await sound(request, turn, *given, **named)
    except (asyncio.CancelledError, ConnectionError):
        if not turn.ending:
            turn.task.add_done_callback(lambda _: turn.events.__delitem__(slice(-1)))
        raise


@_wrap(defect("log-begins-again-at-each-step"), streams, "_batches")
def _from_the_latest_step(sound, turn, rejoining):
    steps = [place for place, event in enumerate(turn.events) if event["kind"] == "step"]
    return turn.follow(steps[-1]) if rejoining and steps else sound(turn, rejoining)


@_wrap(defect("handles-the-first-calls-failure-alone"), agent.Agent, "_fail")
def _loop_just_ends(sound, self, turn, error):
    return agent._finish(turn, "stop", [0, 0]) if _has_used_a_tool(turn) else sound(self, turn, error)


@_wrap(defect("last-save-wins"), chats, "begin")
def _reads_the_conversation_as_it_begins(sound, chat, *given, **named):
    unseen, turn = _running(chat), sound(chat, *given, **named)
    turn.unseen = unseen
    return turn


@_wrap(defect("last-save-wins"), replacing, "finished")
def _saves_what_it_read(sound, turn):
    for each in turn.unseen:
        chats.remove(each)
    sound(turn)


@_wrap(defect("saves-just-after-the-ending"), chats, "_write")
def _a_moment_later(sound, entry):
    if "event" not in entry:
        sound(entry)
        return
    (entries := _UNSAVED[entry["answer"]]).append(entry)
    if entry["event"]["kind"] == "end":
        asyncio.get_running_loop().call_later(0.25, lambda: [*map(sound, entries)])


@_wrap(defect("keeps-what-may-be-a-stop-string"), models, "call")
def _never_lets_go_of_the_tail(sound, session, model, messages, tools, add, **named):
    held = ""

    def filtered(kind, **fields):
        nonlocal held
        if kind == "say":
            text = held + fields["text"]
            cut = next(at for at in range(len(text) + 1) if _STOP_STRING.startswith(text[at:]))
            fields["text"], held = text[:cut], text[cut:]
        add(kind, **fields)

    return sound(session, model, messages, tools, filtered, **named)


@_wrap(defect("reads-one-call-in-a-chunk"), completions, "_read_delta")
def _takes_the_first(sound, delta, *given):
    sound(delta | {"tool_calls": delta.get("tool_calls", [])[:1]}, *given)


@_wrap(defect("pieces-join-the-latest-call"), completions, "_read_piece")
def _ignores_the_index(sound, piece, calls):
    sound(piece | {"index": 0}, calls)


@_wrap(defect("crowd-gets-empty-answers"), agent.Agent, "start")
def _sheds_load_in_silence(sound, self, turn, **named):
    sound(self, turn, **named)
    if sum(len(_running(chat)) for chat in chats.CHATS) > 8:
        agent._finish(turn, "stop", [0, 0])
        turn.task.cancel()


@_wrap(defect("a-null-fails-the-save"), chats, "kept")
def _nobody_is_told(sound, turn):
    return turn.events[-1:] if any("\0" in event.get("text", "") for event in turn.events) else sound(turn)


@_wrap(defect("a-failure-clears-the-history"), replacing, "remembered")
def _starts_afresh(sound, turn):
    turns = sound(turn)
    return [] if any(each.ending and each.ending["how"] == "failed" for each in turns) else turns
