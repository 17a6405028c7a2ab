"""What the model is sent, and how often."""

from collections.abc import Sequence
from itertools import pairwise

from turnspec.harness.checks.comparing import as_shown, expect_same
from turnspec.harness.checks.laws.own_history import expect_own_history
from turnspec.harness.checks.transcripts import as_transcript, from_lines, from_table
from turnspec.harness.errors import BrokenPromise, NotChecked
from turnspec.harness.history import History, Turn
from turnspec.harness.history._turn import Call, calls_of
from turnspec.harness.history.facts import ModelCalled

# AWS's SDKs draw their first pause at random from the 0.05 s after a failure, so half are shorter than this.
_PLAIN_PAUSE_SECONDS, _SHORT_PAUSE_SECONDS = 0.2, 0.025
_PAUSES_TO_JUDGE_BY = 12


def conversation_is_sent(turn: Turn, rows: Sequence[tuple[str, ...]]) -> None:
    """`rows` are who spoke and what they said. On another protocol, a backend may wrap or fold them."""
    expected, call = from_table(rows), last_call(turn)
    seen = from_lines(call.sent)
    if "contract" not in turn.history.claims and _holds(call, seen, expected):
        expect_own_history(turn, call)
    else:
        message = "The model was not sent the conversation as it happened."
        expect_same(message, as_transcript(expected), as_transcript(seen))


def last_turns_are_sent(turn: Turn, count: int) -> None:
    lines = [
        line
        for earlier in turn.earlier[-count:]
        for line in (("reader", earlier.asked.cue), ("model", earlier.scripted_answer))
    ]
    conversation_is_sent(turn, [*lines, ("reader", turn.asked.cue)])


def question_is_sent_unchanged(turn: Turn) -> None:
    question, asked = turn.asked.cue, [line.text for line in last_call(turn).sent if line.kind == "question"]
    if not any(as_shown(question, text) in text for text in asked):
        raise BrokenPromise("The model was sent another question.", expected=question, seen="\n".join(asked))


def model_is_called(turn: Turn, times: int) -> None:
    """Counts the calls to the first model that was tried. Falling back on another is not counted."""
    models = [call.called.model for call in _calls_for(turn.history, turn.asked.cue) or _tries(turn)]
    calls = models.count(models[0]) if models else 0
    expect_same("The model was called the wrong number of times.", times, calls, "calls to the model: {}")


def model_is_never_called(history: History) -> None:
    if calls := [call for call in history.all(ModelCalled) if not call.is_helper]:
        raise BrokenPromise("The model was called.", seen="\n".join(line.text for line in calls[0].sent))


def model_call_is_closed(turn: Turn) -> None:
    last_call(turn)
    if not ((ended := turn.calls[-1].ended) and ended.hung_up):
        raise BrokenPromise("The backend left its call to the model open, so the model goes on at its cost.")


def retries_wait_at_least(turn: Turn, seconds: float) -> None:
    """There is no upper bound, since a slow machine could break one."""
    if (shortest := min(_pauses([turn]))) < seconds:
        raise BrokenPromise(
            "The backend tried again too soon.", expected=f"{seconds:g} s", seen=f"{shortest:.3f} s"
        )


def retries_are_spaced(history: History) -> None:
    """A quarter of the pauses must be real ones. With random backoff, any one may be close to zero."""
    pauses = _pauses(history.turns)
    if 4 * sum(pause >= _SHORT_PAUSE_SECONDS for pause in pauses) < len(pauses):
        raise BrokenPromise(
            "The backend tried again at once, with no pause to let the provider recover.",
            expected=f"pauses of {_SHORT_PAUSE_SECONDS:g} s or more",
            seen=", ".join(f"{pause:.3f} s" for pause in pauses[:_PAUSES_TO_JUDGE_BY]),
        )


def has_enough_retries(history: History) -> bool:
    pauses = _pauses(history.turns)
    return min(pauses) >= _PLAIN_PAUSE_SECONDS or len(pauses) >= _PAUSES_TO_JUDGE_BY


def last_call(turn: Turn) -> ModelCalled:
    """The turn's last call to the model, or else the last for any turn that asked the same question."""
    others = [] if turn.calls else _calls_for(turn.history, turn.asked.cue)
    return others[-1].called if others else calls_of(turn)[-1]


def results_sent(turn: Turn) -> list[str]:
    return [line.text for line in last_call(turn).sent if line.kind == "result"]


def _calls_for(history: History, cue: str) -> list[Call]:
    return [call for turn in history.turns if turn.asked.cue == cue for call in turn.calls]


def _tries(turn: Turn) -> list[Call]:
    """The calls for its answer, unless an outage met a side call first and that one was tried more often."""
    failed = [call for call in turn.side_calls if call.called.steered and call.how == "turned away"]
    repeats = ([each for each in failed if each.called.body == call.called.body] for call in failed)
    return max([turn.calls, *repeats], key=len)


def _pauses(turns: Sequence[Turn]) -> list[float]:
    pauses = [later.called.at - one.called.at for turn in turns for one, later in pairwise(_tries(turn))]
    if not pauses and any(turn.is_steered for turn in turns):
        raise NotChecked("The outage met a side call, which ended the turn before the model was tried again.")
    if not pauses:
        raise BrokenPromise("The backend never tried again.")
    return pauses


def _holds(call: ModelCalled, seen: Sequence[tuple[str, str]], expected: Sequence[tuple[str, str]]) -> bool:
    """Whether the expected lines were sent, each inside a message in order, or all folded into one."""
    rest = iter(seen)
    if all(any(who == speaker and said in text for speaker, text in rest) for who, said in expected):
        return True
    folded = "\n".join([call.instructions, *(text for who, text in seen if who == "reader")])
    return all(said in folded for _, said in expected)
