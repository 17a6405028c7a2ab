"""A SOCKS5 proxy that carries all of one browser profile's connections, and so can refuse or cut them."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from turnspec.harness._relaying import Peer, relay, until_one_ends

_NO_PASSWORD = b"\x05\x00"
_CONNECTED, _REFUSED = (bytes([5, code, 0, 1, 0, 0, 0, 0, 0, 0]) for code in (0, 2))


class Relay:
    def __init__(self, permits: Callable[[str], bool]) -> None:
        self.is_offline = False
        self.hosts: set[str] = set()  # that the browser has asked for, whether or not it was let through
        self._permits = permits
        self._open: set[asyncio.StreamWriter] = set()

    async def start(self) -> str:
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        return f"socks5://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    def cut(self) -> None:
        for writer in self._open:
            writer.transport.abort()

    def close(self) -> None:
        self._server.close()
        self.cut()

    async def _serve(self, browser: asyncio.StreamReader, to_browser: asyncio.StreamWriter) -> None:
        writers = [to_browser]
        with suppress(OSError, EOFError, ValueError):
            await browser.readexactly((await browser.readexactly(2))[1])
            to_browser.write(_NO_PASSWORD)
            # Chromium gives every host by name, even an address, and looks none up.
            target = await browser.readexactly((await browser.readexactly(5))[4] + 2)
            host, port = target[:-2].decode(), int.from_bytes(target[-2:])
            self.hosts.add(host)
            if self.is_offline or not self._permits(host):
                to_browser.write(_REFUSED)
            else:
                name = "localhost" if host.endswith(".localhost") else host
                client, server = Peer(browser, to_browser), Peer(*await asyncio.open_connection(name, port))
                writers.append(server.writer)
                self._open.update(writers)
                to_browser.write(_CONNECTED)
                await until_one_ends(relay(client, server), relay(server, client))
        for writer in writers:
            self._open.discard(writer)
            writer.close()
