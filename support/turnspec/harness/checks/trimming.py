"""What the model is still sent when a conversation is long, and that no cut has gone through a character."""

import json
import re

from turnspec.harness.checks import premises
from turnspec.harness.checks.answers import status_is
from turnspec.harness.checks.model_calls import last_call
from turnspec.harness.errors import BrokenPromise, NotChecked
from turnspec.harness.history import History, Turn
from turnspec.harness.history.facts import ModelCalled

_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")


def every_turn_is_completed(history: History) -> None:
    for turn in history.turns or [history.turn]:
        status_is(turn, "completed")


def turn_before_is_sent(turn: Turn) -> None:
    """It also counts if that turn was sent in a side call, to be summarised."""
    premises.earlier_step(turn.earlier, "the reader has asked something before")
    call = last_call(turn)
    summaries = (each for each in turn.history.all(ModelCalled) if each.turn is None)
    heard = "\n".join(each.text for each in (call, *summaries))
    for before in turn.earlier[-1:]:
        for said in (before.asked.cue, before.scripted_answer):
            if said not in heard:
                raise BrokenPromise("The model was not sent the turn before.", expected=said, seen=heard)


def instructions_are_sent(turn: Turn) -> None:
    """Half of their words must still be there. The rest may be a date or a summary that changes."""
    first, call = last_call([*turn.earlier, turn][0]).instructions, last_call(turn)
    if not (words := set(first.split())):
        raise NotChecked("The backend gives the model no instructions.")
    if 2 * len(words & set(call.instructions.split())) < len(words):
        raise BrokenPromise(
            "The model is no longer sent its instructions.", expected=first, seen=call.instructions
        )


def characters_are_whole(history: History) -> None:
    """Side calls count too: a title is often made from the first so many units of a question."""
    premises.earlier_step(history.has(ModelCalled), "a question reaches the model")
    for call in history.all(ModelCalled):
        body = json.dumps(call.body, ensure_ascii=False)
        if half := _HALF_A_CHARACTER.search(body):
            around = body[max(0, half.start() - 40) : half.end() + 40]
            raise BrokenPromise(
                "The model was sent half of a character, for which providers refuse the whole request.",
                seen=around.encode(errors="backslashreplace").decode(),
            )
