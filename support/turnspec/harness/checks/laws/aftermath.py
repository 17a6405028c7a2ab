"""The five laws that judge what a scenario has left behind."""

from collections.abc import Sequence
from typing import TypeVar

from turnspec.harness.checks.transcripts import as_transcript
from turnspec.harness.errors import BrokenPromise, NotChecked
from turnspec.harness.history import History, Turn
from turnspec.harness.history._turn import produced
from turnspec.harness.history.aftermath import AskedOnceMore, LetGo, LookedInList, ReopenedAfterwards
from turnspec.harness.history.facts import Crashed, Exchange, Fact, ModelCalled
from turnspec.protocol import Message

_Kind = TypeVar("_Kind", bound=Fact)
_DISTINCTIVE = 5  # shorter texts turn up by chance
_LATEST_ANSWERS = 3  # a store may give a conversation a page at a time


def answers_again(history: History) -> None:
    for asked in _found(history, AskedOnceMore, "ask one more question"):
        turn = None if asked.answer is None else history.turns[asked.answer]
        if turn and (turn.completed or _refused_calls(turn)):
            continue
        error = turn.response.error if turn and turn.view.ended else None
        closed = turn and turn.view.closed
        seen = asked.refusal or (error and error.message) or (closed and closed.detail) or "no ending"
        raise BrokenPromise(
            "The conversation takes no more questions, though a new one does.\n"
            f"The suite asked one of its own, once {_story_of(history, asked)}.",
            expected="an answer",
            seen=seen,
            kind="no answer" if history.turns[asked.turn or 0].completed else "lasting refusal",
        )


def sound_history(history: History) -> None:
    for asked in _found(history, AskedOnceMore, "ask one more question"):
        for call in () if asked.answer is None else _refused_calls(history.turns[asked.answer]):
            raise BrokenPromise(
                f"The provider refused the history that came with the next question: {call.refusal}\n"
                f"The suite asked that question, once {_story_of(history, asked)}.",
                kind="refused call",
            )


def kept(history: History) -> None:
    for reopened in _found(history, ReopenedAfterwards, "reopen a conversation"):
        thread = history.turns[reopened.turn or 0].asked.thread_id
        turns = [turn for turn in history.turns if turn.asked.thread_id == thread]
        expect_kept([turn for turn in turns if turn.asked.at < reopened.at], reopened)


def expect_kept(turns: Sequence[Turn], reopened: ReopenedAfterwards) -> None:
    """The answers up to the fact's own turn must be there. Any other may be, even one that was replaced."""
    stored = _squeezed(*(each.answer for each in reopened.exchanges))
    written = _squeezed(*(max(turn.scripted_answer, turn.view.shown, key=len) for turn in turns))
    owed = [turn for turn in turns if (turn.asked.turn or 0) <= (reopened.turn or 0) and last_words(turn)]
    for turn in (owed := owed[-_LATEST_ANSWERS:]):
        words, question = _squeezed(last_words(turn)), turn.asked.prompt
        times_asked = sum(each.asked.prompt == question for each in turns)
        if stored.count(words) < sum(last_words(each) == last_words(turn) for each in owed):
            kind, complaint = "lost", "lacks an answer that the reader saw finish"
        elif len(words) >= _DISTINCTIVE and stored.count(words) > max(1, written.count(words)):
            kind, complaint = "doubled", "has an answer twice"
        elif sum(each.question == question for each in reopened.exchanges) > times_asked:
            kind, complaint = "doubled", "has a question twice"
        else:
            continue
        raise BrokenPromise(
            f"The reopened conversation {complaint}.",
            expected=_as_text([Exchange(each.asked.prompt or "", last_words(each)) for each in owed]),
            seen=_as_text(reopened.exchanges),
            kind=kind,
        )


def last_words(turn: Turn) -> str:
    """Of an answer that the store owes the reader. A database may be unable to hold a null character."""
    items = produced(turn.response) if turn.completed and turn.model_finished and not turn.given_up else ()
    texts = [item.content.strip() for item in items if isinstance(item, Message)]
    return texts[-1] if texts and "\0" not in texts[-1] else ""


def at_rest(history: History) -> None:
    for let_go in _found(history, LetGo, "wait for the end"):
        begun = [turn for turn in history.turns if turn.asked.at < let_go.at]
        ended = [turn for turn in begun if (turn.view.ended_at or let_go.at) < let_go.at]
        for turn, call in ((each, call) for each in ended for call in each.calls):
            if call.ended and (call.ended.hung_up or call.ended.at < let_go.at):
                continue
            if call.called.at < let_go.at:
                if turn.stopped and not turn.completed:
                    message = "The call to the model was still open after the turn was stopped."
                    raise BrokenPromise(message, kind="open call")
            elif any(line.kind == "result" for line in call.called.sent[-1:]):
                raise BrokenPromise("The model was called again after the turn's ending.", kind="late call")
        later = [turn.asked.at for turn in history.turns[len(begun) :] if turn.asked.watched]
        for run in history.tool_runs() if ended == begun and any(turn.stopped for turn in ended) else ():
            if let_go.at < run.at < min(later, default=float("inf")):
                raise BrokenPromise(
                    f'The tool "{run.name}" began after the turn\'s ending.', kind="late tool"
                )


def listed(history: History) -> None:
    history.need("list")
    for look in _found(history, LookedInList, "spoil a first turn, or find any id in the list"):
        if not look.is_listed:
            raise BrokenPromise(
                "The conversation is missing from the reader's list, which shows an ordinary one.\n"
                f"The suite looked once {_story_of(history, look)}.",
                expected=f"the conversation {history.turns[look.turn or 0].asked.thread_id} is in the list",
                kind="unlisted",
            )


def _found(history: History, kind: type[_Kind], deed: str) -> list[_Kind]:
    if history.has(Crashed) or not (facts := history.all(kind)):
        raise NotChecked(f"The suite could not {deed}.")
    return facts


def _refused_calls(turn: Turn) -> list[ModelCalled]:
    """A call that could not be read belongs to no turn."""
    since, until = turn.asked.at, turn.view.ended_at or float("inf")
    calls = (call for call in turn.history.all(ModelCalled) if call.turn in {None, turn.asked.turn})
    return [call for call in calls if call.refusal and not call.unscripted and since < call.at < until]


def _story_of(history: History, fact: Fact) -> str:
    turn = history.turns[fact.turn or 0]
    how = "been stopped" if turn.stopped else "ended in an error" if turn.view.ended else "lost its reader"
    return f'the answer to "{turn.asked.cue[:100]}" had {"finished" if turn.completed else how}'


def _squeezed(*texts: str) -> str:
    """A store may join the parts of an answer with any space."""
    return "\0".join("".join(text.split()) for text in texts)


def _as_text(exchanges: Sequence[Exchange]) -> str:
    said = (pair for each in exchanges for pair in (("reader", each.question), ("model", each.answer)))
    return as_transcript([(who, text) for who, text in said if text])
