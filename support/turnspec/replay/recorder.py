"""A proxy that passes a backend's calls to the real provider, and keeps the frames of one turn."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence

import httpx

from turnspec.replay._answer import send_error
from turnspec.replay._apis import keys_in, route_of
from turnspec.replay._apis.spec import ModelApi
from turnspec.replay._dispatcher import read_into
from turnspec.replay._fixture_call import calls_in
from turnspec.replay._ledger import Ledger
from turnspec.replay._reply import ReceivedCall, Rejection
from turnspec.replay._scripts import latest_prompts
from turnspec.replay._side_calls.shapes import mentions
from turnspec.replay._side_calls.wording import looks_like_a_side_call
from turnspec.replay.capture import chunks_of
from turnspec.replay.server import Connection, Request, Server

_PER_HOP = frozenset(
    {"accept-encoding", "connection", "content-encoding", "content-length", "host", "transfer-encoding"}
)
_SHORTEST_KEY = 8  # anything shorter is a placeholder, and blanking it would damage the answer


class Recorder:
    """`finished` is set once a model call ends the turn by asking for no tool.

    A call that holds any of the words to `ignore` is a side call, and is not kept.
    """

    def __init__(
        self, port: int, upstreams: Mapping[str, str], say: Callable[[str], None], ignore: Sequence[str] = ()
    ) -> None:
        self.chunks: list[str] = []
        self.prompt: str | None = None
        self.model: str | None = None
        self.keys: set[str] = set()
        self.finished = threading.Event()
        self._upstreams = upstreams
        self._say = say
        self._ignore = ignore
        self.server = Server(self._forward, port)

    async def _forward(self, request: Request, connection: Connection) -> None:
        provider = route_of(request).provider
        upstream = self._upstreams.get(provider.name.lower())
        if not (upstream and request.target.startswith("/v1/")):
            reason = "Only OpenAI's and Anthropic's paths under /v1/ are passed on."
            send_error(connection, provider, Rejection(404, message=reason))
            return
        self.keys.update(key for key in keys_in(request.headers) if len(key) >= _SHORTEST_KEY)
        body, status = bytearray(), 0
        try:
            async with (
                httpx.AsyncClient(timeout=httpx.Timeout(600, connect=10)) as client,
                client.stream(
                    request.method,
                    upstream + request.target,
                    headers=_passed(request.headers),
                    content=request.body,
                ) as response,
            ):
                connection.start(status := response.status_code, _passed(response.headers))
                async for piece in response.aiter_bytes():
                    body += piece
                    connection.write(piece)
                    await connection.drain()
                connection.write(b"", last=True)
        except httpx.HTTPError as error:
            self._say(message := f"The call to {upstream} failed: {type(error).__name__}")
            if status:
                connection.cut()
            else:
                send_error(connection, provider, Rejection(502, message=message))
        finally:  # a backend may hang up the moment it has the last event
            if status:
                self._say(self._keep(request, status, bytes(body)))

    def _is_side_call(self, call: ReceivedCall) -> bool:
        if not self._ignore:
            return looks_like_a_side_call(call, "", "")
        return not call.body.get("stream") or any(mentions(call, words) for words in self._ignore)

    def _keep(self, request: Request, status: int, stream: bytes) -> str:
        route = route_of(request)
        if not isinstance(api := route.endpoint, ModelApi) or not api.provider_id:
            return f"Not recorded: {route.path} is not a call to the model."
        if status != 200:
            return f"Not recorded: the provider answered {status}."
        call = ReceivedCall(api=api.name, at=time.monotonic())
        try:
            call.body = route.body_of(request)
            read_into(call, Ledger())
            aside = self._is_side_call(call)
            chunks = chunks_of(stream, self.keys)
            answer = calls_in(api.provider_id, chunks)[-1]
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            return f"Not recorded: the call could not be read: {error}"
        # With `previous_response_id`, a call that carries tool results repeats no prompt.
        prompt = next(iter(latest_prompts(call.conversation)), self.prompt or "")
        if self.finished.is_set() or self.prompt not in {None, prompt} or aside:
            return "Not recorded: the call is not streamed, or is not part of this turn."
        if answer.reply.fault == "closed":
            return "Not recorded: the stream broke off."
        self.prompt, self.model = prompt, call.model
        self.chunks += chunks
        if answer.ends_turn:
            self.finished.set()
        return f"Recorded a call to {call.model}: {len(chunks)} frames."


def _passed(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if name.lower() not in _PER_HOP}
