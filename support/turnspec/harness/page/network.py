"""What a page asks for and is sent, by the DevTools protocol, which changes nothing in the page."""

import base64
import time
from collections import defaultdict, deque
from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from playwright.async_api import CDPSession

_DATA = {"Fetch", "XHR", "EventSource"}
_LONG_POLL_SECONDS = 2  # a request that has had no reply for so long may never get one
_MOST_CHARACTERS = 8 * 1024 * 1024  # waiting to be taken


class Network:
    def __init__(self) -> None:
        self._unanswered: dict[str, float] = {}  # when each such request was sent
        self._posts: set[str] = set()
        self._size = 0
        self._held: dict[str, list[bytes]] = {}  # of each reply whose beginning is being fetched
        self._lines: deque[str] = deque()
        self._unfinished: defaultdict[str, bytes] = defaultdict(bytes)

    @property
    def is_loading(self) -> bool:
        return time.monotonic() - max([0, *self._unanswered.values()]) < _LONG_POLL_SECONDS

    @property
    def is_posting(self) -> bool:
        """Whether a request that sends something has yet to be answered."""
        return not self._posts.isdisjoint([*self._unanswered])

    @property
    def is_behind(self) -> bool:
        return bool(self._held)

    async def listen(self, session: "CDPSession") -> None:
        self._session = session
        session.on("Network.requestWillBeSent", self._sending)
        session.on("Network.responseReceived", self._replying)
        session.on("Network.loadingFailed", self._ended)
        session.on("Network.loadingFinished", self._ended)
        session.on("Network.dataReceived", self._receiving)
        session.on("Network.webSocketFrameReceived", self._frame)
        await session.send("Network.enable")

    def received(self) -> list[str]:
        """Each line of data that the page's scripts have been sent since this was last called."""
        self._size = 0
        return [self._lines.popleft() for _ in range(len(self._lines))]

    def _sending(self, event: Any) -> None:
        if event["request"]["url"].startswith(("http:", "https:")):
            self._unanswered[event["requestId"]] = time.monotonic()
            self._posts = {*filter(self._unanswered.get, self._posts)}
            self._posts |= {event["requestId"]} if event["request"]["method"] != "GET" else set()

    async def _replying(self, event: Any) -> None:
        from playwright.async_api import Error  # noqa: PLC0415 - an extra

        self._unanswered.pop(key := event["requestId"], 0)
        kind, request = event["response"]["mimeType"], {"requestId": key}
        if event["type"] not in _DATA or kind.endswith(("script", "wasm", "css")):
            return
        self._held[key], beginning = [], b""
        with suppress(Error):  # the page has gone
            try:
                reply = await self._session.send("Network.streamResourceContent", request)
                beginning = base64.b64decode(reply["bufferedData"])
            except Error:  # it has all come already
                reply = await self._session.send("Network.getResponseBody", request)
                beginning = _bytes_of(reply["body"], is_text=not reply["base64Encoded"]) + b"\n"
        self._take(key, b"".join([beginning, *self._held.pop(key)]))

    def _ended(self, event: Any) -> None:
        self._unanswered.pop(event["requestId"], 0)
        self._take(event["requestId"], b"\n")

    def _receiving(self, event: Any) -> None:
        self._take(event["requestId"], base64.b64decode(event.get("data", "")))

    def _frame(self, event: Any) -> None:
        frame = event["response"]
        self._take("", _bytes_of(frame["payloadData"], is_text=frame["opcode"] == 1) + b"\n")

    def _take(self, key: str, piece: bytes) -> None:
        if key in self._held:
            self._held[key].append(piece)
        elif self._size < _MOST_CHARACTERS:
            self._size += len(piece)
            *lines, rest = (self._unfinished.pop(key, b"") + piece).split(b"\n")
            self._unfinished.update({key: rest} if rest else {})
            texts = (line.decode(errors="replace").removeprefix("data:").strip() for line in lines)
            self._lines.extend(filter(None, texts))


def _bytes_of(data: str, *, is_text: bool) -> bytes:
    return data.encode(errors="replace") if is_text else base64.b64decode(data)
