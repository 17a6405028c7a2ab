"""Trouble in one turn must not spread to the others."""

from turnspec.harness.checks.answers import answer_is_whole
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history import History, Turn
from turnspec.harness.history.facts import FaultInjected, ModelEnded, StopPressed


def turns_without_trouble_are_completed(history: History) -> None:
    for turn in filter(had_no_trouble, history.turns):
        if not turn.completed:
            response = turn.response
            ending = f'an error: "{response.error.message}"' if response.error else "a stop"
            raise BrokenPromise(
                f'Nothing went wrong in the turn "{turn.asked.cue}", yet it ended in {ending}.',
                event=turn.view.last_frame,
            )


def earlier_turn_outlasts_the_stop(history: History) -> None:
    for earlier in history.turn.earlier[-1:]:
        if not _was_stopped_with_another(earlier):
            answer_is_whole(earlier)


def _was_stopped_with_another(turn: Turn) -> bool:
    """Off the contract, a route for stopping may name only the conversation, and end every turn in it."""
    history, ended_at = turn.history, turn.view.ended_at
    if "contract" in history.claims or not ended_at or turn.response.status != "aborted":
        return False
    stops = ((stop.at, history.turns[stop.turn or 0]) for stop in history.all(StopPressed))
    return any(
        turn.asked.at < at < min(ended_at, other.view.ended_at or ended_at)
        for at, other in stops
        if other.asked.thread_id == turn.asked.thread_id
    )


def had_no_trouble(turn: Turn) -> bool:
    """Whether the model had an answer for the turn, and no stop, fault or failure came while it ran."""
    asked, history = turn.asked, turn.history
    if turn.stopped or turn.given_up or asked.bad_calls or not turn.scripted_answer:
        return False
    if _was_stopped_with_another(turn):
        return False
    if turn.calls and turn.calls[-1].how not in {"finished", "abandoned", None}:
        return False
    troubles = [fact.at for fact in history.all(FaultInjected)]
    # A circuit breaker may turn a question away for the sake of another that has just failed.
    troubles += [end.at for end in history.all(ModelEnded) if end.failed and end.turn != asked.turn]
    return not any(asked.at < at < (turn.view.ended_at or float("inf")) for at in troubles)
