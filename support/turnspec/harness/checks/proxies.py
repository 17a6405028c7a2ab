"""What a proxy between the reader and the backend would make of a stream."""

from itertools import pairwise

from turnspec.harness.checks.comparing import expect_same
from turnspec.harness.errors import BrokenPromise, NotChecked
from turnspec.harness.history import History, Turn
from turnspec.harness.history.facts import FrameReceived, KeptAlive, Lull, Replied


def stream_is_kept_alive(history: History) -> None:
    lull = history.latest(Lull, "long quiet time")
    turn = history.turn if lull.turn is None else history.turns[lull.turn]
    moments = [lull.since, *(at for at in signs_of_life(turn, lull.since) if at < lull.at), lull.at]
    if max(later - earlier for earlier, later in pairwise(moments)) >= lull.idle_limit:
        raise BrokenPromise(f"Nothing reached the reader for {lull.idle_limit:g} s, so the proxy hangs up.")
    if (ended_at := turn.view.ended_at) and ended_at <= lull.at:
        raise NotChecked("The backend ended the turn before the proxy could have hung up.")
    if (closed := turn.view.closed) and closed.at <= lull.at:
        raise BrokenPromise("The backend itself closed the quiet stream, with no ending.")


def buffering_is_off(history: History) -> None:
    headers = _stream_headers(history)
    if (asked := headers.get("x-accel-buffering", "")).strip() == "no":
        return
    if headers.get("server", "").startswith(("nginx", "openresty")):
        raise NotChecked("The stream came through nginx, which keeps that header to itself.")
    raise BrokenPromise(
        "The stream does not ask a proxy to stop buffering.",
        expected="X-Accel-Buffering: no",
        seen=f"X-Accel-Buffering: {asked}" if asked else "no such header",
    )


def stream_is_compressed(history: History) -> None:
    """The contract requires gzip. Any other backend may choose."""
    encoding = _stream_headers(history).get("content-encoding", "none")
    if "contract" in history.claims or encoding == "none":
        expect_same("The stream was not compressed.", "gzip", encoding, "Content-Encoding: {}")


def signs_of_life(turn: Turn, since: float) -> list[float]:
    """When anything at all reached the reader who asked."""
    return [
        fact.at
        for fact in turn.history.facts
        if isinstance(fact, FrameReceived | KeptAlive) and fact.at > since and not fact.reader
        if fact.turn is not None and turn.history.turns[fact.turn] is turn
    ]


def _stream_headers(history: History) -> dict[str, str]:
    return {name.lower(): text.lower() for name, text in history.latest(Replied, "stream").headers.items()}
