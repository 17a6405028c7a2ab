"""How the scripted provider's thread tells other threads what it is doing, and waits for them at a hold."""

import asyncio
import threading
import time
from collections.abc import Callable

from turnspec.replay._reply import Hold, ReceivedCall
from turnspec.replay._wire import Span, joined


class Progress:
    """`changed` guards the provider's state, and is notified at every moment that is reported."""

    def __init__(self, on_moment: Callable[[str, str], None] | None) -> None:
        self.changed = threading.Condition()
        self._on_moment = on_moment
        self._waiting: dict[asyncio.Event, Hold] = {}  # several calls may wait at one hold

    def report(self, kind: str, label: str) -> None:
        if self._on_moment:
            self._on_moment(kind, label)
        with self.changed:
            self.changed.notify_all()

    def report_text(self, span: Span) -> None:
        if self._on_moment:
            text = joined(span.deltas[:200]).encode(errors="replace").decode()
            self.report("text", text if len(text) < 200 else f"{text[:199]}…")

    def conclude(self, call: ReceivedCall, kind: str | None, outcome: str) -> None:
        if kind:
            self.report(kind, outcome)
        with self.changed:
            call.outcome, call.ended_at = outcome, time.monotonic()
            call.done.set()
            self.changed.notify_all()

    async def pause_at(self, hold: Hold) -> None:
        self.report("hold", f"pauses after “{hold.after}”" if hold.after else "pauses before it begins")
        with self.changed:
            self._waiting[waiting := asyncio.Event()] = hold
            hold.reached.set()
            self.changed.notify_all()
        try:
            if not hold.released.is_set():
                await waiting.wait()
        finally:
            self._waiting.pop(waiting)
        self.report("release", "carries on")

    def release(self, hold: Hold, loop: asyncio.AbstractEventLoop | None) -> None:
        with self.changed:
            hold.released.set()
            for waiting, at in [*self._waiting.items()]:
                if loop and at is hold:
                    loop.call_soon_threadsafe(waiting.set)
            self.changed.notify_all()
