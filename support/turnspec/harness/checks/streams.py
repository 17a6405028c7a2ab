"""The events themselves, and the connections that carry them."""

from collections.abc import Iterable

from turnspec.harness.checks.comparing import expect_same
from turnspec.harness.checks.storing import expect_same_turn
from turnspec.harness.errors import BrokenPromise, CannotTell, NotChecked
from turnspec.harness.history import Turn
from turnspec.harness.history._turn import ending_in
from turnspec.harness.history._view import View
from turnspec.harness.history.facts import ResumedAfter
from turnspec.protocol import SSEFrame


def events_came_once(turn: Turn) -> None:
    """The turn must have been read again, by a reader who never lost the connection."""
    turn.view.raise_frame_error("repeat")
    if not _numbered_frames(_reread(turn)):
        raise NotChecked("The stream's events have no ids, so there are none to count.")
    message = "The reader's events are not those of a reader who never lost the connection."
    expect_same(message, _numbered_frames(_reread(turn)), _numbered_frames(turn.view))


def every_cursor_gives_the_rest(turn: Turn) -> None:
    frames = _sent(each.frame for each in _reread(turn).frames)
    resumed = turn.history.all(ResumedAfter)[1 - len(frames) :]
    for place, rest in enumerate(resumed, 1):
        expect_same(
            f"Resuming after event {rest.cursor} does not give exactly the rest.",
            [each.data for each in frames[place:]],
            [each.data for each in _sent(rest.frames)],
        )


def _sent(frames: Iterable[SSEFrame]) -> list[SSEFrame]:
    """Without the one that stands for the close, which a reader who has the ending need not wait for."""
    return [frame for frame in frames if not frame.event.startswith(":")]


def readers_agree(turn: Turn) -> None:
    for view in _onlookers(turn):
        expect_same_turn(turn, ending_in(view), "A reader who joined later has a different turn")


def other_readers_got_more_events_than(turn: Turn, count: int) -> None:
    """A backend that caps its tool calls, or sends fewer events for each, has not made so long a turn."""
    views = _onlookers(turn)
    if (whole := len(turn.view.events)) <= count:
        raise NotChecked(f"The whole turn has only {whole:,} events on this backend.")
    for view in views:
        if (got := len(view.events)) <= count:
            message = f"A reader got only {got:,} events."
            raise BrokenPromise(message, expected=f"over {count:,}", seen=str(got))


def ending_is_final(turn: Turn) -> None:
    again = _reread(turn)
    again.raise_frame_error("after the ending")
    expect_same_turn(turn, ending_in(again), "The turn has changed since it ended")


def _numbered_frames(view: View) -> list[str]:
    return [each.frame.data for each in view.frames if each.frame.id]


def _reread(turn: Turn) -> View:
    return next(view for view in reversed(turn.views) if view.role == "rereader")


def _onlookers(turn: Turn) -> list[View]:
    if not (views := [view for view in turn.views if view.role == "onlooker"]):
        raise CannotTell("This step is about other readers, and none has joined.")
    return views
