"""One address in front of several copies of a backend, which brings out state that only one of them has."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from turnspec.harness._relaying import Peer, RelayServer, relay, until_one_ends


class Balancer(RelayServer):
    """A read goes to the copy after the last request's, and a write to the copy after the last write's.

    Were they simply to take turns, a Stop that follows a submit and its stream would land with the submit.
    """

    def __init__(self, host: str, port: int, copies: Sequence[int]) -> None:
        self._host, self._copies = host, copies
        self._is_pinned = False
        self.rewind()
        super().__init__(port)

    def rewind(self) -> None:
        """So that a scenario's requests land alike each time, and the first away from the login."""
        self._last = self._last_write = 0

    @contextmanager
    def pinned(self) -> Iterator[None]:
        """Meanwhile the first copy gets every request."""
        before, self._is_pinned = self._is_pinned, True
        try:
            yield
        finally:
            self._is_pinned = before

    async def _serve(self, client: Peer) -> None:
        head = await client.reader.readuntil(b"\r\n\r\n")
        is_socket = b"\r\nupgrade: websocket" in head.lower()
        is_write = is_socket or not head.startswith((b"GET ", b"HEAD ", b"OPTIONS "))
        following = (self._last_write if is_write else self._last) + 1
        self._last = 0 if self._is_pinned else following % len(self._copies)
        self._last_write = self._last if is_write else self._last_write
        with closing(Peer(*await asyncio.open_connection(self._host, self._copies[self._last]))) as copy:
            copy.writer.write(head)
            await until_one_ends(relay(client, copy), relay(copy, client, once=not is_socket))
