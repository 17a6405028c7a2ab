"""The turn as its reader ends up with it."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import get_args

from turnspec.harness.checks import premises
from turnspec.harness.checks.comparing import (
    as_shown,
    error_note,
    expect_mention,
    expect_same,
    items_in,
)
from turnspec.harness.checks.parts import is_shown_as_a_card
from turnspec.harness.errors import BrokenPromise, CannotTell
from turnspec.harness.history import History, Turn
from turnspec.harness.history._turn import calls_of, produced
from turnspec.harness.history._view import View
from turnspec.harness.history.facts import HeldBack
from turnspec.protocol import Message, Reasoning, Response, Usage
from turnspec.protocol.items import _KnownItem

_STATUSES = {"completed": "completed", "error": "an error", "aborted": "stopped"}
_ITEMS = {
    "message": "answer",
    "reasoning": "thinking",
    "function_call": "tool call",
    "function_call_output": "tool result",
    "cancelled": "cancellation",
}


def status_is(turn: Turn, status: str) -> None:
    response = turn.response
    if response.status != status:
        seen = _STATUSES.get(response.status, response.status)
        why = f" The error was: {response.error.message}" if response.error else ""
        raise BrokenPromise(
            f"The turn should have been marked as {_STATUSES[status]}, but was marked as {seen}.{why}",
            event=turn.view.last_frame,
        )


def error_mentions(turn: Turn, words: str) -> None:
    status_is(turn, "error")
    error = turn.response.error
    expect_mention("The turn's error", words, error.message if error else "")


def turn_holds(turn: Turn, kinds: str) -> None:
    if "thinking" in (expected := ", ".join(kinds_in(kinds))):
        premises.thinking_was_asked_for(turn)
    seen = ", ".join(_ITEMS.get(item.type, item.type) for item in produced(turn.response))
    expect_same("The turn holds other things, or holds them in another order.", expected, seen)


def kinds_in(text: str) -> list[str]:
    """The things that a turn may hold, from a list such as "thinking, answer"."""
    types = (item.model_fields["type"].default for item in get_args(_KnownItem))
    known = [_ITEMS.get(each, each) for each in types]
    kinds = [
        " ".join(kind.split())
        for kind in re.split(r",\s*(?:and |then )?| and | then ", text.lower().rstrip("."))
    ]
    for kind in (kind for kind in kinds if kind not in known):
        near = [_ITEMS[kind]] if kind in _ITEMS else get_close_matches(kind, known, n=1)
        advice = f'Did you mean "{near[0]}"?' if near else f"It may hold: {', '.join(_ITEMS.values())}."
        raise CannotTell(f'A turn holds nothing called "{kind}". {advice}')
    return kinds


def answer_reads(turn: Turn, text: str) -> None:
    response, view = turn.response, turn.view
    is_a_card = not response.text.strip() and text == turn.scripted_answer and is_shown_as_a_card(view, text)
    if not (is_a_card or reads(turn, response.text, text)):
        contradicting = (view.closings.get(item.id) for item, _ in contradictions(view, response))
        raise BrokenPromise(
            f"The reader's answer is not what the model said.{error_note(response)}",
            expected=text,
            seen=response.text,
            event=_first_to_stray(view, text) or next(contradicting, None) or view.last_frame,
        )


def answers_are_their_own(history: History) -> None:
    for turn in history.turns:
        answer_is_whole(turn)


def answer_is_whole(turn: Turn) -> None:
    answer_reads(turn, turn.scripted_answer)


def answer_is_the_beginning(turn: Turn) -> None:
    written, text = turn.scripted_answer, turn.response.text
    if not text or not written.startswith(text):
        raise BrokenPromise("The answer is not the beginning of the model's.", expected=written, seen=text)


def answer_or_error_is_shown(turn: Turn) -> None:
    if turn.completed and not (
        turn.response.text.strip() or is_shown_as_a_card(turn.view, turn.scripted_answer)
    ):
        message = "The reader is shown an empty answer, with no word of why."
        raise BrokenPromise(message, expected=turn.scripted_answer, seen="", event=turn.view.last_frame)


def thinking_reads(turn: Turn, text: str) -> None:
    turn.history.need("reasoning")
    premises.model_will(turn.history, "thinking")
    premises.thinking_was_asked_for(turn)
    seen = "".join(item.content for item in items_in(turn.response, Reasoning))
    if not reads(turn, seen, text):
        raise BrokenPromise("The thinking shown is not what the model thought.", expected=text, seen=seen)


def answer_is_credited_to(turn: Turn, model: str, provider: str) -> None:
    turn.history.need("model-choice")
    if _family(asked := calls_of(turn)[-1].model) != _family(model):
        raise BrokenPromise("Another model was asked than the reader chose.", expected=model, seen=asked)
    turn.history.need("contract")  # other protocols do not say which model answered
    seen = f"{turn.response.model_id} from {turn.response.provider_id}"
    expect_same("The answer is credited to the wrong model.", f"{model} from {provider}", seen)


def token_counts_are(turn: Turn, prompt: int, completion: int, total: int) -> None:
    turn.history.need("usage")
    usage = turn.response.usage or Usage()
    counts = "{} prompt and {} completion tokens, {} in all".format
    seen = counts(usage.prompt_tokens, usage.completion_tokens, usage.total_tokens)
    if total and turn.response.usage is None:
        seen = "no counts at all"
    expect_same("The turn's token counts are wrong.", counts(prompt, completion, total), seen)


def finish_reason_is(turn: Turn, reason: str) -> None:
    turn.history.need("finish-reasons")
    seen = turn.response.finish_reason
    if (reason, seen) == ("refusal", "content_filter") and "contract" not in turn.history.claims:
        return  # other protocols have one word for both
    expect_same("The turn gives the wrong reason for finishing.", reason, seen, "finished because of: {}")


def deltas_add_up(history: History) -> None:
    for turn in history.turns:
        for item, streamed in contradictions(turn.view, turn.response):
            raise contradiction(turn.view, item, streamed)


def turn_ids_differ(history: History) -> None:
    history.need("contract")  # on other protocols, the suite makes the ids up itself
    premises.earlier_step(history.turns[1:], "a second question is asked")
    ids = [turn.response.id for turn in history.turns]
    if len(set(ids)) < len(ids):
        raise BrokenPromise("Two turns have the same id.", seen=", ".join(ids))


def reads(turn: Turn, seen: str, text: str) -> bool:
    """Whether the text that was seen is the one expected.

    An unfinished answer may also end in a space, since a model that pauses has sent the one after its last
    word. One that was interrupted may lack what the backend was holding back.
    """
    text = text if "contract" in turn.history.claims else as_shown(text, seen)
    unfinished = not turn.calls or turn.calls[-1].how != "finished" or turn.stopped
    held = max((fact.characters for fact in turn.history.all(HeldBack)), default=0)
    was_interrupted = turn.stopped or (turn.calls and turn.calls[-1].how in {None, "abandoned"})
    if was_interrupted and text.startswith(seen) and len(text) - len(seen) <= held:
        return True
    return seen == text or (unfinished and seen.startswith(text) and seen[len(text) :].isspace())


def contradictions(view: View, response: Response) -> Iterator[tuple[Message | Reasoning, str]]:
    """Each item whose final text is not what was streamed, with what was."""
    for item in produced(response):
        if isinstance(item, Message | Reasoning):
            streamed = "".join(view.streamed.get(item.id, ()))
            if streamed != item.content:
                yield item, streamed


def contradiction(view: View, item: Message | Reasoning, streamed: str) -> BrokenPromise:
    message = "The streamed words do not add up to the final text."
    return BrokenPromise(message, expected=item.content, seen=streamed, event=view.closings.get(item.id))


def _family(model: str) -> str:
    """A model's name, however its version is punctuated, and without the date of a snapshot."""
    return re.sub(r"-(latest|\d{4}-?\d\d-?\d\d)$", "", model.lower().replace(".", "-"))


def _first_to_stray(view: View, text: str) -> str | None:
    at = 0
    for piece in view.pieces:
        if piece.kind == "message":
            if not text.startswith(piece.text, at) and piece.text.rstrip() != text[at:]:
                return piece.frame
            at += len(piece.text)
    return None
