"""A model that says what it was told to, over real HTTP, and checks what it is sent."""

import asyncio
import secrets
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Self

from turnspec.replay._answer import Answer
from turnspec.replay._apis import APIS, api_at
from turnspec.replay._dispatcher import Dispatcher, body_of, refusing_other_shapes
from turnspec.replay._progress import Progress
from turnspec.replay._reply import Api, Hold, ReceivedCall
from turnspec.replay._requests import Refused, keys_in
from turnspec.replay._routes import route_of
from turnspec.replay._scripts import Call, Entry
from turnspec.replay._services import Asked, query_of, service_at
from turnspec.replay._side_calls import SideCalls
from turnspec.replay._wire import Json
from turnspec.replay.fixture import Fixture
from turnspec.replay.server import Connection, Request, Server

_MOST_UNSERVED = 100


class ScriptedProvider:
    """Serves the Responses, Messages and Chat Completions APIs, from a thread of its own.

    `on_moment(kind, label)` is called on that thread. With `lenient`, a call that has no script, such as a
    request for a title, gets a neutral answer where it would otherwise be refused. `fixtures` answer their
    own prompts any number of times. On a `host` other than loopback, every request must carry `key`.

    With `current_rules`, it also checks tool schemas and Claude's thinking, and shows thinking only to a
    request that asks for it.
    """

    def __init__(
        self,
        port: int = 0,
        *,
        on_moment: Callable[[str, str], None] | None = None,
        lenient: bool = False,
        fixtures: Iterable[Fixture] = (),
        host: str = "127.0.0.1",
        current_rules: bool = False,
    ) -> None:
        self.calls: list[ReceivedCall] = []
        self.keys: set[str] = set()  # the API keys that calls have carried, for readers never to see
        self.unserved: list[str] = []  # each kind of request once; `reset` keeps them
        self.key = f"sk-turnspec-{secrets.token_hex(16)}"
        self._host, self._port = host, port
        self._side_calls = SideCalls()
        rules = {"lenient": lenient, "current_rules": current_rules}
        self._new_dispatcher = partial(Dispatcher, list(fixtures), self._side_calls, **rules)
        self._dispatcher = self._new_dispatcher()
        self._progress = Progress(on_moment)
        self._changed = self._progress.changed
        self._server: Server | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def url(self) -> str:
        """Without `/v1`, which OPENAI_BASE_URL needs and ANTHROPIC_BASE_URL does not."""
        if self._server is None:
            raise RuntimeError("The scripted provider is not running")
        return self._server.url

    def start(self) -> None:
        self._server = self._server or Server(self._handle, self._port, self._host, self._admits)

    def stop(self) -> None:
        if server := self._server:
            self._server = None
            server.stop()

    def script(self, prompt: str, calls: Sequence[Call], holds: Sequence[Hold] = ()) -> None:
        """Each request whose latest prompt is, or else contains, `prompt` takes the next of these calls."""
        with self._changed:
            self._dispatcher.scripts.add(prompt, calls, holds)

    def forget(self, prompt: str) -> None:
        """Drops the calls that are left in this prompt's script."""
        with self._changed:
            self._dispatcher.scripts.queues.pop(prompt, None)

    def limit_context(self, characters: int | None) -> None:
        """Until `reset`, a request with more text than this is turned away as too long."""
        with self._changed:
            self._dispatcher.context_limit = characters

    def refuse_image(self, data: str) -> None:
        """Until `reset()`, a request that holds this base64 image gets a 400, and uses no script."""
        with self._changed:
            self._dispatcher.unreadable_images.add(data)

    def mark_calls(self, question: str, *, choice: int = 0) -> None:
        """Call it before asking each question of an opening conversation.

        Until `learn_side_calls`, every model call is answered with the question and a marker of its own.
        Where a reply's schema offers options, such as a route or true and false, `choice` picks among them.
        """
        with self._changed:
            self._side_calls.mark(question, choice)

    def learn_side_calls(self, shown: str | Iterable[str]) -> list[ReceivedCall]:
        """Ends the opening conversation, given the answers that the reader saw, or the markers in them.

        Returns the side calls: those whose markers were not shown. Calls of their shapes use no script from
        now on, and `reset` does not forget them. A question that showed no marker teaches nothing.
        """
        with self._changed:
            return self._side_calls.learn([shown] if isinstance(shown, str) else shown)

    def answer_side_calls(self, containing: str, reply: str) -> None:
        """From now on, a call that holds these words is a side call, and gets this reply.

        The words are looked for in its instructions, its prompts, its model, and the name of its schema or
        forced tool. `{prompt}` in the reply is the reader's question. A forced tool takes it as arguments.
        """
        if not containing.strip():
            raise ValueError("Give some words that only this side call holds")
        with self._changed:
            self._side_calls.overrides[containing] = reply

    def release(self, hold: Hold) -> None:
        self._progress.release(hold, self._server.loop if self._server else None)

    def reset(self) -> None:
        """Close the calls that are open, and forget every script, limit and recorded call."""
        with self._changed:
            self._dispatcher = self._new_dispatcher()
        if self._server:
            self._server.drop_open_calls()
        self.calls = []

    def wait_for(self, predicate: Callable[[], object], timeout: float) -> bool:
        """Whether `predicate()` came true in time. It is tried again whenever a call or a hold changes."""
        with self._changed:
            return bool(self._changed.wait_for(predicate, timeout))

    def _admits(self, headers: Mapping[str, str]) -> bool:
        if self._server and self._server.on_loopback:
            return True
        return any(secrets.compare_digest(key.encode(), self.key.encode()) for key in keys_in(headers))

    async def _handle(self, request: Request, connection: Connection) -> None:
        api = api_at(request.target) if request.method == "POST" else None
        if api is None or not self._admits(request.headers):
            connection.send_json(*self._serve_other(request))
            return
        call = ReceivedCall(api=api, at=time.monotonic(), path=request.target.partition("?")[0])
        try:
            await self._answer(call, self._receive(call, request), connection)
        except Refused as refused:
            self._progress.conclude(call, "fault", f"refused the request: {refused}")
            connection.send_json(*_error(api, refused))
        except asyncio.CancelledError:
            call.hung_up = not connection.dropped_by_us
            self._progress.conclude(
                call, "drop" if call.hung_up else None, "the backend hung up" if call.hung_up else "closed"
            )
            raise

    def _serve_other(self, request: Request) -> tuple[int, Json]:
        """The status and body for anything but a call to the model."""
        api: Api = "anthropic" if "anthropic-version" in request.headers else "openai"
        named = f"{request.method} {request.target.partition('?')[0]:.200}"
        if not self._admits(request.headers):
            self._not_served(f"{named}, without this run's key")
            return _error(api, Refused("The request does not carry this run's key.", status=401))
        if (service := service_at(request.method, route_of(request.target).path)) is None:
            self._not_served(named)
            served = ", ".join(spec.path for spec in APIS.values())
            return _error(api, Refused(f"{named} is not served. The model is at: POST {served}", status=404))
        self._progress.report("note", f"{named} is called")
        try:
            with self._changed, refusing_other_shapes():
                body = body_of(request.body or b"{}", request.target)
                return 200, service(Asked(api, body, query_of(request.target), self._dispatcher.ledger))
        except Refused as refused:
            if refused.status != 404:  # that a conversation does not exist is an answer
                self._not_served(f"{named} ({refused})")
            return _error(api, refused)

    def _not_served(self, request: str) -> None:
        if request not in self.unserved and len(self.unserved) < _MOST_UNSERVED:
            self.unserved.append(request)
        self._progress.report("note", f"Not served: {request}")

    def _receive(self, call: ReceivedCall, request: Request) -> Entry:
        self.keys.update(keys_in(request.headers))
        try:
            with self._changed:
                return self._dispatcher.choose(call, request.body, request.headers)
        except Refused as refused:
            call.refusal, call.refused_at = str(refused), refused.at
            raise
        finally:
            self.calls.append(call)
            purpose = ", for a side call" if call.side_call else ""
            self._progress.report("note", f"{call.model or 'The model'} is called at {call.path}{purpose}")

    async def _answer(self, call: ReceivedCall, entry: Entry, connection: Connection) -> None:
        answer = Answer(call, entry, connection, self._progress)
        await answer.send(self._dispatcher, side_calls_are_known=self._side_calls.learned)


def _error(api: Api, refused: Refused) -> tuple[int, Json]:
    status = refused.status
    return status, APIS[api].error_body(status, str(refused), param=refused.param, code=refused.code)
