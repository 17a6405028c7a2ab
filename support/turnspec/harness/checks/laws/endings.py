"""Readable, One ending and Alive: a stream keeps its form, and its server outlives it."""

from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history import History, Turn
from turnspec.harness.history._view import View
from turnspec.harness.history.facts import Crashed, FaultInjected, StreamClosed, TimedOut


def readable(history: History) -> None:
    _expect_no_frame_error(history, "unreadable", "grammar", "repeat")
    for closed in history.all(StreamClosed):
        if closed.flooded:
            raise BrokenPromise(closed.detail, kind="flood")


def one_ending(history: History) -> None:
    _expect_no_frame_error(history, "after the ending")
    excused = history.has(FaultInjected, Crashed)
    for turn in history.turns:
        for view in turn.views:
            if view.ended:
                _expect_true_ending(turn, view)
            elif not (excused or turn.given_up or view.frame_errors) and _was_cut_off(view):
                raise BrokenPromise(
                    "The stream closed with no ending, so the reader cannot tell if the answer is whole.",
                    kind="no ending",
                    seen=view.shown,
                )
    for wait in () if excused else history.all(TimedOut):
        if wait.waited_for == "an ending" and _was_owed_an_ending(
            turn := history.turns[wait.turn or 0], wait
        ):
            raise BrokenPromise(
                f"The turn hangs: {wait.seconds:g} s after the model's last call was over, it had no ending.",
                kind="timeout",
                seen=turn.view.shown,
            )


def alive(history: History) -> None:
    for crash in history.all(Crashed):
        raise BrokenPromise(crash.report, kind="crash")


def _expect_no_frame_error(history: History, *kinds: str) -> None:
    for view in (view for turn in history.turns for view in turn.views):
        view.raise_frame_error(*kinds)


def _was_owed_an_ending(turn: Turn, wait: TimedOut) -> bool:
    """Whether the model had said its last for most of the wait, and left no tool to run."""
    if not turn.calls or turn.given_up or turn.view.ended or turn.view.frame_errors:
        return False
    last = turn.calls[-1]
    calls_a_tool = any(line.kind == "call" for line in last.called.writes)
    return (
        last.how == "finished"
        and not calls_a_tool
        and bool(last.ended and last.ended.at < wait.at - wait.seconds / 2)
    )


def _was_cut_off(view: View) -> bool:
    return bool(view.frames and view.closed and view.closed.how in {"closed", "broken"})


def _expect_true_ending(turn: Turn, view: View) -> None:
    response, last = view.so_far(), turn.calls[-1].ended if turn.calls else None
    was_overruled = turn.is_steered and last and last.hung_up
    if response and response.status == "completed" and last and not (turn.model_finished or was_overruled):
        raise BrokenPromise(
            f"The turn is marked as completed, though the model's last call did not finish: {last.outcome}.",
            expected="stopped" if turn.stopped else "an error",
            seen="completed",
            kind="false ending",
            event=view.last_frame,
        )
