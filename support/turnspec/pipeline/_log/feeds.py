"""Following live runs, with one subscription a run however many read it.

A reader that keeps up is served from the last few announcements. Any other reads the log a page at a time,
and only as fast as its socket drains, so a stalled reader holds one page and slows nobody.

A run that this process is writing needs no subscription. Its writer hands each entry over once Redis has
confirmed it, so a reader is still shown nothing that the log does not hold.
"""

import asyncio
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import contextmanager, suppress

from redis.exceptions import RedisError

from turnspec.pipeline._log.entries import Entry, frame
from turnspec.pipeline._log.log import Log, Page
from turnspec.pipeline._log.subscriptions import Subscriptions
from turnspec.protocol.api import View

_RECENT_EVENTS = 64
_INLINE_BYTES = 8192  # as in operations.lua
_KEEP_ALIVE = b": keep-alive\n\n"


class _Feed:
    def __init__(self, position: int) -> None:
        self.position = position  # of the run, since a deleted run's id may be used again
        self.retired = False
        self.readers = 0
        self.subscribed = False
        self.recent: dict[int, bytes] = {}
        self.latest = self.ending = 0
        self.doubts = 0  # rises whenever announcements may have been missed
        self.reads: dict[tuple[int, View, int], asyncio.Task[Page | None]] = {}
        self._waiters: list[asyncio.Future[None]] = []

    def hear(self, announcement: bytes) -> None:
        if announcement:
            event_id, ending, event = announcement.split(b" ", 2)
            self.note(int(event_id), int(ending), event)
        else:
            self.doubts, self.latest = self.doubts + 1, 0
            self._wake()

    def note(self, number: int, ending: int, event: bytes) -> None:
        """With no event, readers fetch it from the log, each in its own view."""
        self.latest = number
        if ending:
            self.ending = number
        if event:
            self.recent[number] = frame(b"%d" % number, event)
            if len(self.recent) > _RECENT_EVENTS:
                del self.recent[next(iter(self.recent))]
        self._wake()

    def _wake(self) -> None:
        waiters, self._waiters = self._waiters, []
        for waiter in waiters:
            if not waiter.done():
                waiter.set_result(None)

    def change(self) -> asyncio.Future[None]:
        self._waiters.append(waiter := asyncio.get_running_loop().create_future())
        return waiter

    def following(self, cursor: int) -> list[bytes]:
        frames = []
        while found := self.recent.get(cursor := cursor + 1):
            frames.append(found)
        return frames


class Feeds:
    def __init__(self, log: Log, subscriptions: Subscriptions, keep_alive_seconds: float) -> None:
        self._log, self._subscriptions = log, subscriptions
        self._keep_alive_seconds = keep_alive_seconds
        self._feeds: dict[str, _Feed] = {}
        self._written_here: set[str] = set()
        self._beats = 0
        self._closed = False

    async def run(self) -> None:
        while True:
            await asyncio.sleep(self._keep_alive_seconds)
            self._beats += 1
            self._stir()

    def close(self) -> None:
        """Lets each reader catch up, then ends its connection, so that it resumes from another process."""
        self._closed = True
        self._stir()

    def start_writing(self, run_id: str, position: int) -> None:
        if feed := self._feed_of(run_id, position):
            self._unsubscribe(run_id, feed)
        self._written_here.add(run_id)

    def hear_written(self, run_id: str, entries: Sequence[Entry]) -> None:
        if feed := self._feeds.get(run_id):
            for number, ending, event, summary, _ in entries:
                feed.note(number, ending, b"" if summary or len(event) > _INLINE_BYTES else event)

    def stop_writing(self, run_id: str) -> None:
        """Someone else may have ended the run, which its readers find when the subscription begins."""
        self._written_here.discard(run_id)
        if (feed := self._feeds.get(run_id)) and not feed.ending:
            self._subscribe(run_id, feed)

    async def follow(self, run_id: str, cursor: int, view: View, page: Page) -> AsyncGenerator[bytes, None]:
        """Frames after the cursor, beginning with a page already read, until the ending."""
        with self._watching(run_id, page.position) as feed:
            doubts, sure_at, beats = -1, -1, self._beats
            frames, length, ending = _frames(page, cursor), page.length, page.length * page.ended
            del page
            while True:
                if frames:
                    cursor += len(frames)
                    yield b"".join(frames)
                    if cursor in {ending, feed.ending}:
                        return
                # A deletion raises a doubt, and what is announced after it may be of another run.
                if frames := feed.following(cursor) if sure_at == feed.doubts else []:
                    continue
                if doubts != feed.doubts or cursor < max(length, feed.latest):
                    doubts = feed.doubts
                    try:
                        read = await self._read(feed, run_id, cursor, view)
                    except RedisError:
                        length = feed.latest = 0  # the subscription's return, or the next beat, reads again
                        continue
                    if read is None or read.position != feed.position or cursor > read.length:
                        return
                    sure_at = doubts
                    frames, length, ending = _frames(read, cursor), read.length, read.length * read.ended
                    del read
                elif self._closed or feed.retired:
                    return
                elif beats != self._beats:
                    beats = self._beats
                    yield _KEEP_ALIVE
                else:
                    await feed.change()

    async def await_storing(self, run_id: str, position: int, seconds: float) -> bool:
        """Gives a run that has just ended this long to reach the store, and says whether it did."""
        with suppress(TimeoutError, RedisError):
            async with asyncio.timeout(seconds):
                with self._watching(run_id, position) as feed:
                    self._subscribe(run_id, feed)  # any worker may be the one to store it
                    change = feed.change()
                    while await self._is_being_stored(run_id):
                        await change
                        change = feed.change()
            return True
        return False

    async def _is_being_stored(self, run_id: str) -> bool:
        return (logged := await self._log.run(run_id)) is not None and logged.state == "ended"

    async def _read(self, feed: _Feed, run_id: str, cursor: int, view: View) -> Page | None:
        """Readers that want the same page at the same time share one read."""
        key = (cursor, view, feed.doubts)
        if (read := feed.reads.get(key)) is None:
            read = feed.reads[key] = asyncio.create_task(self._log.read(run_id, cursor, view))
            read.add_done_callback(lambda done: feed.reads.pop(key).cancelled() or done.exception())
        return await asyncio.shield(read)

    def _feed_of(self, run_id: str, position: int) -> _Feed | None:
        """A stalled reader may have kept the feed of a deleted run of this id. That one is ended."""
        if (feed := self._feeds.get(run_id)) and feed.position != position:
            self._retire(run_id, feed)
        return self._feeds.get(run_id)

    def _retire(self, run_id: str, feed: _Feed) -> None:
        del self._feeds[run_id]
        self._unsubscribe(run_id, feed)
        feed.retired = True
        feed.hear(b"")

    @contextmanager
    def _watching(self, run_id: str, position: int) -> Iterator[_Feed]:
        if (feed := self._feed_of(run_id, position)) is None:
            feed = self._feeds[run_id] = _Feed(position)
        if run_id not in self._written_here:
            self._subscribe(run_id, feed)
        feed.readers += 1
        try:
            yield feed
        finally:
            feed.readers -= 1
            if not (feed.readers or feed.retired):
                self._retire(run_id, feed)

    def _subscribe(self, run_id: str, feed: _Feed) -> None:
        if not feed.subscribed:
            feed.subscribed = True
            self._subscriptions.add(self._log.live_channel(run_id), feed.hear)

    def _unsubscribe(self, run_id: str, feed: _Feed) -> None:
        if feed.subscribed:
            feed.subscribed = False
            self._subscriptions.remove(self._log.live_channel(run_id))

    def _stir(self) -> None:
        for feed in self._feeds.values():
            feed.hear(b"")


def _frames(page: Page, cursor: int) -> list[bytes]:
    return [frame(b"%d" % number, event) for number, event in enumerate(page.values, cursor + 1)]
