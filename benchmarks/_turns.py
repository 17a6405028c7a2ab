"""A reader's side of a turn. While the clock runs it only collects bytes; they are decoded afterwards."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import aiohttp

from turnspec.protocol.sse import SSEParser


class Invalid(Exception):
    """A server did not do the whole job, so its time would mean nothing."""


@dataclass(slots=True)
class Turn:
    prompt: str
    words: list[str]  # what the model will say
    thread_id: str
    run_id: str = ""
    began: float = 0
    chunks: list[tuple[float, bytes]] = field(default_factory=list)
    stored: bytes | None = None
    arrived: list[float] = field(default_factory=list)  # each delta, once the turn is verified

    @property
    def answer(self) -> str:
        return "".join(self.words)

    async def listen(self, reply: aiohttp.ClientResponse) -> None:
        async with reply:
            reply.raise_for_status()
            async for chunk in reply.content.iter_any():
                self.chunks.append((time.monotonic(), chunk))

    def frames(self) -> Iterator[tuple[float, str]]:
        parser = SSEParser(2**30)
        return ((at, frame.data) for at, chunk in self.chunks for frame in parser.feed(chunk))

    def arrivals(self, text_in: Callable[[str], str]) -> list[float]:
        """When each delta reached the reader. Raises Invalid unless all did, once, in order."""
        pieces = [(at, text_in(data)) for at, data in self.frames()]
        self.require("The reader got", "".join(text for _, text in pieces))
        times: list[float] = []
        received = 0
        for at, text in pieces:
            received += len(text)
            while len(times) < len(self.words) and received >= len(self.words[len(times)]):
                received -= len(self.words[len(times)])
                times.append(at)
        return times

    def require(self, what: str, text: str) -> None:
        if text != self.answer:
            raise Invalid(
                f"{what} {len(text):,} characters, ending {text[-40:]!r}, "
                f"and the model said {len(self.answer):,}, ending {self.answer[-40:]!r}"
            )
