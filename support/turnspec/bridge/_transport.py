"""The backend's end of the bridge: the state table, joined to a reader and a writer."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from turnspec.bridge._messages import VERSION, Message, encode, find_message
from turnspec.bridge.errors import BridgeClosed, LineTooLong, NDJSONProtocolError
from turnspec.bridge.states import MAX_TRANSFERS, BridgeState, Exchange

MAX_LINE_BYTES = 16 * 1024 * 1024
logger = logging.getLogger("turnspec")


class LineReader(Protocol):
    async def readline(self) -> bytes: ...


class LineWriter(Protocol):
    def write(self, data: bytes, /) -> object: ...

    async def drain(self) -> None: ...


def _log_stray(text: str) -> None:
    logger.warning("An agent printed something that is not a message: %.500r", text)


class BridgeTransport:
    """Speaks to one agent for one turn. A violation raises NDJSONProtocolError and changes nothing.

    Give an asyncio reader `limit=max_line_bytes`: its default is 64 KiB, and it is the reader that keeps a
    longer line out of memory. An agent may be writing when it is sent a large result, so keep reading
    while a send waits.
    """

    def __init__(
        self,
        reader: LineReader,
        writer: LineWriter,
        *,
        max_line_bytes: int = MAX_LINE_BYTES,
        on_stray: Callable[[str], None] = _log_stray,
    ) -> None:
        self._reader, self._writer = reader, writer
        self._limit, self._on_stray = max_line_bytes, on_stray
        self._exchange = Exchange()
        self._inflight_calls = self._exchange.open_requests
        self._sent = 0
        self._inside_long_line = False
        self._salvaged: set[str] = set()

    @property
    def state(self) -> BridgeState:
        return self._exchange.state

    async def read_message_bounded(self) -> Message:
        """The agent's next message. Stray output goes to `on_stray`, and the end raises BridgeClosed."""
        while True:
            line = await self._read_line()
            stray, message = find_message(line)
            if stray and message and not self._salvage(message):
                stray, message = line.strip(), None
            if stray:
                self._on_stray(stray)
                if message:
                    return message
            elif message and not self._was_salvaged(message):
                self._exchange.admit("agent", message)
                return message

    async def send_start(
        self,
        prompt: str,
        system_instruction: str | None,
        remaining_ms: int,
        model_descriptor: Mapping[str, Any],
        *,
        history: Sequence[Mapping[str, Any]] = (),
        tools: Sequence[Mapping[str, Any]] = (),
    ) -> None:
        payload = {
            "prompt": prompt,
            "system_instruction": system_instruction,
            "remaining_ms": remaining_ms,
            "model_descriptor": dict(model_descriptor),
            "history": list(history),
            "tools": list(tools),
        }
        await self._send("start", payload)

    async def send_tool_response(self, reply_to: str, result: Any = None, error: Any = None) -> None:
        await self._send("tool_response", {"result": result, "error": error}, reply_to)

    async def send_collection_ready(self, reply_to: str) -> None:
        await self._send("collection_ready", {}, reply_to)

    async def send_transfer_ack(self, reply_to: str, refusal: str | None = None) -> str | None:
        """Accepts a transfer, unless given a `refusal` or it is one too many. Gives the reason if not."""
        if refusal is None and not self._exchange.has_room_for(reply_to):
            refusal = f"The limit of {MAX_TRANSFERS} attachments in a turn is reached."
        await self._send("transfer_ack", {"accepted": refusal is None, "reason": refusal}, reply_to)
        return refusal

    async def send_cancel(self, reason: str) -> None:
        await self._send("cancel", {"reason": reason})

    async def _send(self, kind: str, payload: dict[str, Any], reply_to: str | None = None) -> None:
        message = {"v": VERSION, "type": kind, "id": f"backend-{self._sent + 1}", "payload": payload}
        if reply_to is not None:
            message["reply_to"] = reply_to
        if len(line := encode(message)) - 1 > self._limit:
            raise self._too_long(f'The backend\'s "{kind}"')
        # Recorded before the write, since the agent may act on it before the drain is over.
        self._exchange.admit("backend", message)
        self._sent += 1
        self._writer.write(line)
        await self._writer.drain()

    async def _read_line(self) -> str:
        while True:
            is_rest, self._inside_long_line = self._inside_long_line, False
            try:
                line = await self._reader.readline()
            except ValueError as error:
                # asyncio has dropped what it had of the line. Only its words tell whether that was all.
                self._inside_long_line = "not found" in str(error)
                if is_rest:
                    continue
                raise self._too_long("A line from the agent", by_reader=True) from error
            except BaseException:
                self._inside_long_line = is_rest
                raise
            if not line:
                raise BridgeClosed(f"The agent's output ended (EOF) in state {self.state.name}.")
            if is_rest:
                continue
            if len(line) - line.endswith(b"\n") > self._limit:
                raise self._too_long("A line from the agent")
            return line.decode("utf-8-sig", "replace")

    def _too_long(self, what: str, *, by_reader: bool = False) -> LineTooLong:
        limit = f"{self._limit:,} bytes{', or than the reader allows' if by_reader else ''}"
        return LineTooLong(f"{what} is refused in state {self.state.name}.", limit)

    def _salvage(self, message: Message) -> bool:
        """After stray text, this may be a message or only a log of one, so it is never a violation."""
        try:
            self._exchange.admit("agent", message)
        except NDJSONProtocolError:
            return False
        self._salvaged.add(message["id"])
        return True

    def _was_salvaged(self, message: Message) -> bool:
        """An agent that logs each message before it sends it has not sent it twice."""
        if repeated := isinstance(message.get("id"), str) and message["id"] in self._salvaged:
            self._salvaged.remove(message["id"])
        return repeated
