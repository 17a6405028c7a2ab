"""The pipeline's calls to Redis. The keys and the rules are in operations.lua."""

import asyncio
import time
from collections.abc import Iterable, Sequence
from hashlib import sha1
from importlib.resources import files
from typing import Any, Literal, NamedTuple

from redis.exceptions import NoScriptError, RedisError, ResponseError
from redis.exceptions import TimeoutError as RedisTimeoutError

from turnspec.pipeline._log.address import connector
from turnspec.pipeline._log.append_only import AppendOnlyFile
from turnspec.pipeline._log.entries import Entry, RunRecord
from turnspec.pipeline._log.link import Link
from turnspec.pipeline._log.trouble import is_full, is_replica
from turnspec.pipeline._stores.base import Span
from turnspec.pipeline.settings import Settings

_SCRIPT = files(__package__).joinpath("operations.lua").read_bytes()
_SCRIPT_NAME = sha1(_SCRIPT, usedforsecurity=False).hexdigest()
_COMMANDS_AT_ONCE, _PAGES_AT_ONCE = 64, 8
_TIMEOUT_SECONDS, _BETWEEN_MOVES_SECONDS = 10, 1
_LOGS_DROPPED_AT_ONCE = 16
LogView = Literal["full", "summary", "private", "landmarks"]
_PAGE_BYTES = 256 * 1024
_FIRST_STORE_WAIT_MS, _LONGEST_STORE_WAIT_MS = 50, 5000


class LoggedRun(NamedTuple):
    record: RunRecord
    position: int
    state: str


class Claim(NamedTuple):
    record: bytes
    position: int
    request: bytes


class Page(NamedTuple):
    length: int  # of the whole log
    ended: bool
    last: int  # the number of the last entry that it covers
    values: list[bytes]  # events; in the private and landmarks views, each is followed by its private data
    position: int  # of the run, since a deleted run's id may be used again


class Log:
    """Every method raises RedisError if Redis is down."""

    def __init__(self, url: str, settings: Settings) -> None:
        self.new_connection = connector(url, _TIMEOUT_SECONDS)
        self.moved = asyncio.Event()
        self._next_move = 0.0
        # Pages can be large, so they have a connection of their own, and delay no write.
        self._commands, self._pages = (
            Link(self.new_connection, at_once=at_once, timeout_seconds=_TIMEOUT_SECONDS)
            for at_once in (_COMMANDS_AT_ONCE, _PAGES_AT_ONCE)
        )
        self.append_only_file = AppendOnlyFile(self._commands)
        self._prefix = settings.key_prefix
        self._lease_ms = round(settings.lease_seconds * 1000)
        self._keep_ms = max(1, round(settings.log_seconds * 1000))
        self._max_waiting = settings.max_waiting
        self.signals = f"{self._prefix}:signals".encode()

    def live_channel(self, run_id: str) -> bytes:
        return f"{self._prefix}:run:{run_id}:live".encode()

    async def close(self) -> None:
        await self._commands.close()
        await self._pages.close()

    async def check(self) -> None:
        """Tries what would otherwise fail only in the background. A full Redis passes: we may free it."""
        await self.heartbeat("nobody", (), taking=False)
        trial = Link(self.new_connection, at_once=1, timeout_seconds=_TIMEOUT_SECONDS)
        try:
            for channel in (self.signals, self.live_channel("nobody")):
                await trial.call("PUBLISH", channel, "")
            await trial.call("SUBSCRIBE", self.live_channel("nobody"))
        except ResponseError as error:
            if not is_full(error):
                rights = f"its user needs PUBLISH, SUBSCRIBE and the channels &{self._prefix}:*"
                raise ResponseError(f"{rights}. It said: {error}") from error
        finally:
            await trial.close()

    async def submit(
        self, record: RunRecord, request: str, entries: Iterable[Entry], checked_at: int | None = None
    ) -> str:
        """Gives `accepted`, `full`, `known` if the id is taken, or `foreign` for another user's thread.

        A run that replaces or answers another gives the position from before it was checked. It gets
        `changed` if the thread has since been deleted, or has taken another such run.
        """
        fields = [field for entry in entries for field in (entry.event, entry.summary, entry.private)]
        head = (record.run_id, record.thread_id, record.model_dump_json(), request, self._max_waiting)
        place = (record.user, record.replaces_from or "", checked_at or "")
        return str((await self._do("submit", *head, *place, *fields)).decode())

    async def claim(self, owner: str, number: int, most: int) -> list[Claim]:
        """An owner numbers its claims, and repeats a number whose reply it never got."""
        claimed = await self._do("claim", owner, number, most, self._lease_ms, self._keep_ms)
        return [Claim(record, int(position), request) for record, position, request in claimed]

    async def append(self, entries: Iterable[tuple[str, str, Entry]], *, even_when_full: bool) -> set[str]:
        """Takes run, owner and entry. Gives the runs that are no longer that owner's."""
        fields = [field for run_id, owner, entry in entries for field in (run_id, owner, *entry)]
        return set(_texts(await self._do("append_even_when_full" if even_when_full else "append", *fields)))

    async def seize(self, run_id: str, owner: str, *, cancel: bool) -> bool | None:
        """Whether the run was ever cancelled, or None if it cannot be taken."""
        cancelled = await self._do("seize", run_id, owner, self._lease_ms, int(cancel))
        return None if cancelled is None else bool(cancelled)

    async def heartbeat(
        self, owner: str, runs: Sequence[str], *, taking: bool
    ) -> tuple[list[str], list[str]]:
        """Renews leases. Gives the runs that this owner has lost, and all whose leases are over."""
        lost, expired = await self._do("heartbeat", owner, self._lease_ms, int(taking), *runs)
        return _texts(lost), _texts(expired)

    async def health(self) -> tuple[int, str]:
        """The number of workers, and why the store refused a run, if it has taken none since."""
        workers, refusal = await self._do("health")
        return workers, refusal.decode()

    async def read(self, run_id: str, after: int, view: LogView) -> Page | None:
        page = await self._do("read", run_id, after, view, _PAGE_BYTES)
        return Page(page[0], bool(page[1]), page[2], page[3], int(page[4])) if page else None

    async def first_event(self, run_id: str) -> bytes | None:
        page = await self._do("read", run_id, 0, "summary", 1)
        return bytes(page[3][0]) if page else None

    async def run(self, run_id: str) -> LoggedRun | None:
        key = f"{self._prefix}:run:{run_id}"
        record, position, state = await self._command("HMGET", key, "record", "position", "state")
        return (
            LoggedRun(RunRecord.model_validate_json(record), int(position), state.decode())
            if record
            else None
        )

    async def unstored_runs(self, thread_id: str, *, before: int | None, limit: int) -> list[tuple[str, int]]:
        """Ids and positions, newest first. Those that were replaced are left out."""
        return await self._below(f"thread:{thread_id}:unstored", before, limit)

    async def first_unstored_run(self, thread_id: str) -> str | None:
        runs = await self._command("ZRANGE", f"{self._prefix}:thread:{thread_id}:unstored", 0, 0)
        return str(runs[0].decode()) if runs else None

    async def unstored_threads(self, user: str, *, before: int | None, limit: int) -> list[tuple[str, int]]:
        return await self._below(f"threads:{user}" if user else "threads", before, limit)

    async def user_of_thread(self, thread_id: str) -> str | None:
        """None if the thread has no run in the log."""
        user = await self._do("user_of_thread", thread_id)
        return None if user is None else str(user.decode())

    async def replaced(self, *thread_ids: str) -> list[list[Span]]:
        """For each thread, the spans that its unstored runs replace."""
        return [_spans(spans) for spans in await self._do("replaced", *thread_ids)]

    async def unstored_page(
        self, thread_id: str, *, before: int | None, limit: int
    ) -> tuple[list[tuple[str, int]], list[Span]]:
        """What `unstored_runs` and `replaced` give, at one moment."""
        runs, spans = await self._do("unstored_page", thread_id, _top(before), limit)
        return _positions(runs), _spans(spans)

    async def unended_runs(self, thread_id: str) -> list[str]:
        return _texts(await self._command("LRANGE", f"{self._prefix}:thread:{thread_id}:queue", 0, -1))

    async def claim_unstored(self, most: int) -> list[str]:
        return _texts(await self._do("claim_unstored", most, self._lease_ms))

    async def awaits_storing(self) -> bool:
        return bool(await self._command("EXISTS", f"{self._prefix}:unstored"))

    async def postpone_storing(self, run_id: str, store_refusal: str) -> float:
        """Gives the seconds until the next try is due."""
        waits = (_FIRST_STORE_WAIT_MS, _LONGEST_STORE_WAIT_MS)
        return int(await self._do("postpone_storing", run_id, *waits, store_refusal)) / 1000

    async def mark_stored(self, run_id: str, position: int) -> None:
        await self._do("mark_stored", run_id, position, self._keep_ms)

    async def position(self) -> int:
        return int(await self._do("position"))

    async def delete_thread(self, thread_id: str, *, through: int) -> None:
        await self._do("delete_thread", thread_id, through)

    async def _below(self, key: str, before: int | None, limit: int) -> list[tuple[str, int]]:
        options = ("WITHSCORES", "LIMIT", 0, limit)
        found = await self._command("ZREVRANGEBYSCORE", f"{self._prefix}:{key}", _top(before), 0, *options)
        return _positions(found)

    async def _command(self, *words: str | int) -> Any:
        return await self._commands.call(*words)

    async def _do(self, operation: str, *arguments: bytes | str | int) -> Any:
        while True:
            try:
                return await self._evaluate(operation, arguments)
            except RedisError as error:
                if is_full(error) and await self._evaluate("make_room", (_LOGS_DROPPED_AT_ONCE,)):
                    continue
                if is_replica(error) or isinstance(error, RedisTimeoutError):
                    self._reconnect()
                if not is_replica(error):
                    raise
            return await self._evaluate(operation, arguments)

    def _reconnect(self) -> None:
        """After a failover the address leads to the new primary, and open connections to the old one."""
        if time.monotonic() > self._next_move:
            self._next_move = time.monotonic() + _BETWEEN_MOVES_SECONDS
            self._commands.reconnect()
            self._pages.reconnect()
            self.moved.set()

    async def _evaluate(self, operation: str, arguments: Sequence[bytes | str | int]) -> Any:
        link = self._pages if operation == "read" else self._commands
        try:
            return await link.call("EVALSHA", _SCRIPT_NAME, 0, self._prefix, operation, *arguments)
        except NoScriptError:
            return await link.call("EVAL", _SCRIPT, 0, self._prefix, operation, *arguments)


def _top(before: int | None) -> str:
    return "+inf" if before is None else f"({before}"


def _positions(scored: Sequence[bytes]) -> list[tuple[str, int]]:
    return [(name.decode(), int(float(at))) for name, at in zip(scored[::2], scored[1::2], strict=True)]


def _spans(pairs: Iterable[Sequence[bytes]]) -> list[Span]:
    return [Span(int(float(start)), int(end)) for start, end in pairs]


def _texts(values: Iterable[bytes]) -> list[str]:
    return [value.decode() for value in values]
