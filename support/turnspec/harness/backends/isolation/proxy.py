"""A command's way out: providers are answered by the scripted model, and other hosts passed on or refused.

Replies are relayed as they come, so the scripted model's holds and cuts, and the backend's hanging up,
arrive as they would without it. Outside a tunnel each request has a connection of its own, since the next
one might be for another host.
"""

import asyncio
import re
import ssl
from collections.abc import Mapping, Sequence
from contextlib import closing
from http.client import responses
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import httpx

from turnspec.harness._relaying import CHUNK_BYTES, CLOSE, Peer, RelayServer, relay, until_one_ends
from turnspec.harness.backends.isolation.hosts import HostPolicy
from turnspec.harness.backends.isolation.upstream import UnusableProxy, credentials_for, upstream_for
from turnspec.replay import known_provider

if TYPE_CHECKING:
    from turnspec.harness.backends.isolation.authority import Authority

_TUNNEL_IS_OPEN = b"HTTP/1.1 200 Connection established\r\n\r\n"
_WAIT_SECONDS = 30  # for a host to accept, or a refused client to leave


class _Declined(Exception):
    def __init__(self, status: int, reason: str) -> None:
        self.status, self.reason = status, reason


class Proxy(RelayServer):
    def __init__(
        self, provider_url: str, authority: "Authority", allowed: Sequence[str], own: Mapping[str, str]
    ) -> None:
        self.policy = HostPolicy(allowed)
        self._provider, self._authority, self._own = httpx.URL(provider_url), authority, own
        self._passed_on: dict[Peer, str] = {}  # open connections to real hosts
        super().__init__()

    def backend_is_starting(self) -> None:
        self.policy.is_ready = False

    def backend_is_ready(self) -> None:
        asyncio.run_coroutine_threadsafe(self._restrict(), self._loop).result()

    async def _restrict(self) -> None:
        """A connection that was opened for an install would otherwise stay a way out."""
        self.policy.is_ready, self.policy.is_first_start = True, False
        for server, host in self._passed_on.items():
            if self.policy.permits(host):
                self.policy.note_reached(host)
            else:
                server.writer.transport.abort()

    async def _serve(self, client: Peer) -> None:
        try:
            await self._route(client)
        except _Declined as declined:
            await _decline(client, declined)

    async def _route(self, client: Peer) -> None:
        request, headers = await client.read_head()
        method, target, _ = request.split(" ")
        is_tunnel = method == "CONNECT"
        url = urlsplit(f"//{target}" if is_tunnel else target)
        host, port = (url.hostname or "").rstrip("."), url.port or 80
        if not re.fullmatch(r"[\w.:-]{1,253}", host, re.ASCII) or url.scheme not in {"", "http"}:
            raise _Declined(400, "turnspec's proxy takes CONNECT, or a whole http:// address")
        path = (url.path or "/") + (f"?{url.query}" if url.query else "")
        if known_provider(host):
            await self._answer(client, host, port, None if is_tunnel else (method, path, headers))
            return
        server, upstream = await self._reach(host, port, is_tunnel=is_tunnel)
        self._passed_on[server] = host
        try:
            last = [] if is_tunnel else [CLOSE]
            if upstream:
                server.write_head(request, *headers, *credentials_for(upstream), *last)
            elif is_tunnel:
                client.writer.write(_TUNNEL_IS_OPEN)
            else:
                server.write_head(f"{method} {path} HTTP/1.1", *headers, *last)
            await until_one_ends(relay(client, server), relay(server, client, once=not is_tunnel))
        finally:
            del self._passed_on[server]
            server.close()

    async def _answer(
        self, client: Peer, host: str, port: int, plain: tuple[str, str, list[str]] | None
    ) -> None:
        """Leads a plain request, or else each request in a tunnel, to the scripted model."""
        with closing(await _connect(self._provider)) as server:
            if plain:
                method, path, headers = plain
                server.write_head(self._scripted(host, method, path), *headers, CLOSE)
                await until_one_ends(relay(client, server), relay(server, client, once=True))
            else:
                await self._pose_as(host, port, client)
                await until_one_ends(self._relay_requests(host, client, server), relay(server, client))

    async def _relay_requests(self, host: str, client: Peer, server: Peer) -> None:
        """The connection is kept, since after `Connection: close` Node.js takes a cut for the reply's end."""
        while True:
            request, headers = await client.read_head()
            server.write_head(self._scripted(host, *request.split(" ")[:2]), *headers)
            fields = {name.lower(): text for name, _, text in (line.partition(":") for line in headers)}
            await _copy(client, server, int(fields.get("content-length", 0)))
            size = int("transfer-encoding" in fields)  # then of each chunk, down to the empty last one
            while size:
                server.writer.write(line := await client.reader.readuntil(b"\r\n"))
                await _copy(client, server, (size := int(line.partition(b";")[0], 16)) + 2)

    def _scripted(self, host: str, method: str, path: str) -> str:
        if (provider := known_provider(host)) and path.startswith(provider.paths):
            return f"{method} {path} HTTP/1.1"
        raise self._refusal(host, "the scripted model does not speak this API")

    async def _pose_as(self, host: str, port: int, client: Peer) -> None:
        context = None if port == 80 else self._authority.context_for(host)
        client.writer.write(_TUNNEL_IS_OPEN)
        try:
            if context:
                await client.writer.start_tls(context)
        except ssl.SSLError:  # the client keeps roots of its own
            self.policy.note_refused(host)
            raise

    async def _reach(self, host: str, port: int, *, is_tunnel: bool) -> tuple[Peer, httpx.URL | None]:
        """A connection to the host, or else to the user's own proxy, which is then given too."""
        if self.policy.permits(host):
            try:
                upstream = upstream_for(
                    "https" if is_tunnel and port != 80 else "http", host, port, self._own
                )
                server = await _connect(upstream or httpx.URL(scheme="http", host=host, port=port))
            except (OSError, httpx.InvalidURL) as error:
                reason = str(error) if isinstance(error, UnusableProxy) else type(error).__name__
                raise _Declined(502, f"turnspec could not reach {host}: {reason}") from error
            if self.policy.permits(host):  # the backend may have become ready meanwhile
                self.policy.note_reached(host)
                return server, upstream
            server.close()
        raise self._refusal(host, "it is not in allow_hosts")

    def _refusal(self, host: str, reason: str) -> _Declined:
        self.policy.note_refused(host)
        return _Declined(403, f"turnspec refused {host}: {reason}")


async def _connect(url: httpx.URL) -> Peer:
    is_secure = url.scheme == "https"
    async with asyncio.timeout(_WAIT_SECONDS):
        port = url.port or (443 if is_secure else 80)
        return Peer(*await asyncio.open_connection(url.raw_host.decode(), port, ssl=is_secure or None))


async def _decline(client: Peer, declined: _Declined) -> None:
    """Of a tunnel that is declined, clients show only the status line."""
    status, words = declined.status, declined.reason
    headers = ("Content-Type: text/plain", f"Content-Length: {len(words)}", CLOSE)
    client.write_head(f"HTTP/1.1 {status} {responses[status]} ({words})", *headers)
    client.writer.write(words.encode("latin-1"))
    async with asyncio.timeout(_WAIT_SECONDS):  # closing on an unread body would lose the reply
        while await client.reader.read(CHUNK_BYTES):
            pass


async def _copy(source: Peer, sink: Peer, size: int) -> None:
    for left in range(size, 0, -CHUNK_BYTES):
        sink.writer.write(await source.reader.readexactly(min(left, CHUNK_BYTES)))
        await sink.writer.drain()
