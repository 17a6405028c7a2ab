"""What becomes of a turn, and of its conversation, when a helper's call goes wrong."""

from collections.abc import Iterator
from contextlib import contextmanager

from turnspec.harness.checks.answers import answer_is_whole, answer_or_error_is_shown
from turnspec.harness.checks.model_calls import last_call, results_sent
from turnspec.harness.errors import BrokenPromise, NotChecked
from turnspec.harness.history import History, Turn
from turnspec.harness.history.facts import StreamRefused


def answers_or_errors_are_shown(history: History) -> None:
    statuses = {refusal.turn: refusal.status for refusal in history.all(StreamRefused)}
    for turn in (turn for turn in history.turns if turn.is_steered):
        with _naming_the_helper(turn):
            if is_a_bare_500(statuses.get(turn.asked.turn, 0), reply := turn.view.last_frame or ""):
                message = "The reader got a bare 500, and no error that an app can show."
                raise BrokenPromise(message, expected="an answer or an error", seen=reply)
            answer_or_error_is_shown(turn)


def is_a_bare_500(status: int, body: str) -> bool:
    """What a framework sends for an exception that nothing caught. An error that was meant is JSON."""
    return status == 500 and "{" not in body


def conversations_go_on(history: History) -> None:
    for last in {turn.asked.thread_id: turn for turn in history.turns}.values():
        with _naming_the_helper(last.earlier[-1]):
            answer_is_whole(last)
            if (said := last.earlier[0].scripted_answer) not in (sent := last_call(last).text):
                raise BrokenPromise("The model is no longer sent the earlier turn.", expected=said, seen=sent)


def stopped_calls_are_closed(history: History) -> None:
    for call in (call for turn in history.turns if turn.stopped for call in turn.side_calls):
        if not call.ended:
            raise BrokenPromise(
                f'The turn was stopped, and its call to the "{call.called.names[0]}" model was left open.',
                expected="the call is closed",
                seen="the call is open",
            )


def unsummarised_turns_are_sent(history: History) -> None:
    """A turn that ends in an error, with no call for its answer, has lost nothing."""
    failures = [
        (turn, call) for turn in history.turns for call in turn.side_calls if call.how == "turned away"
    ]
    if not failures:
        raise NotChecked("The backend made no call for a summary in the second conversation.")
    for turn, call in failures:
        later = (each for each in history.turns if each.asked.thread_id == turn.asked.thread_id)
        sent = next(
            (it.called.text for each in later for it in each.calls if it.called.at > call.called.at), None
        )
        for said in (each.scripted_answer for each in turn.earlier):
            if sent is not None and said in call.called.text and said not in sent:
                message = (
                    "The summary failed, and the model was sent neither it nor the turns that it was for."
                )
                raise BrokenPromise(message, expected=said, seen=sent)


def result_is_sent_once(turn: Turn, text: str) -> None:
    sent = "\n".join(results_sent(turn))
    if not any(word in sent for word in text.split()):
        raise NotChecked("The tool keeps what its model said to itself.")
    if sent.count(text) != 1:
        how = "more than once" if text in sent else "in pieces, or in part"
        raise BrokenPromise(f"The model was sent the sub-agent's answer {how}.", expected=text, seen=sent)


@contextmanager
def _naming_the_helper(turn: Turn) -> Iterator[None]:
    try:
        yield
    except BrokenPromise as broken:
        for name in [call.called.names[0] for call in turn.side_calls if call.called.steered][:1]:
            broken.message += f' The "{name}" model had failed.'
        raise
