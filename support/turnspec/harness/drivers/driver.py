"""How the suite speaks to one kind of backend. Everything above a driver sees only turnspec's events."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar
from uuid import uuid4

import httpx

from turnspec.client.http import error_of
from turnspec.harness.capabilities import CAPABILITIES
from turnspec.harness.drivers.placeholders import fill_json, fill_path
from turnspec.harness.drivers.transports import TRANSPORTS, Transport
from turnspec.harness.errors import BrokenPromise, CannotTell
from turnspec.harness.history.facts import Exchange
from turnspec.harness.history.parts import Part
from turnspec.protocol import Payload, Response, SSEFrame, StreamEvent, SubmitRequest
from turnspec.replay import ReceivedCall, Reply

Translator = Callable[[SSEFrame], Iterable[StreamEvent | Payload]]
Grammar = Callable[[SSEFrame], None]
USUAL_MODEL = "gpt-5-mini"
_Driver = TypeVar("_Driver", bound="Driver")


class RefusedRequest(BrokenPromise):
    def __init__(self, reply: httpx.Response) -> None:
        request = f"{reply.request.method} {reply.request.url.path}"
        super().__init__(f"The backend refused {request}: {error_of(reply)[1]}")
        self.reply = reply


@dataclass(eq=False, kw_only=True)
class Run:
    """One turn, as a driver needs to know it. A backend that makes its own ids replaces these."""

    request: SubmitRequest
    earlier: list[Response] = field(default_factory=list)  # the finished turns of its conversation
    run_id: str = field(default_factory=lambda: str(uuid4()))
    thread_id: str = field(default_factory=lambda: str(uuid4()))
    stream_url: str | None = None
    replaced: "Run | None" = None  # the turn that it regenerates or edits, which `earlier` stops short of
    # For a client that must find the model's words among others, as on a page.
    model_calls: Callable[[], Sequence[ReceivedCall]] = tuple
    scripted: Sequence[Reply] = ()
    kept: dict[str, Any] = field(default_factory=dict)  # from its replies and frames, for later requests
    was_stopped: bool = False
    stop: str | None = None  # a string at which the answer is to end, if the protocol has a place for one

    @property
    def question_id(self) -> str:
        """For clients that keep a question's id when they ask it again or edit it."""
        return self.replaced.question_id if self.replaced else self.run_id

    @property
    def is_question(self) -> bool:
        """Not if it only brings a decision, or a tool's result."""
        return bool(self.request.prompt or self.request.attachments)

    @property
    def regenerates(self) -> bool:
        new, old = self.request, self.replaced.request if self.replaced else None
        return old is not None and (new.prompt, new.attachments) == (old.prompt, old.attachments)


class Driver(ABC):
    """`capabilities` are those claimed when a target names none, and `routes` the paths that it may move."""

    capabilities: ClassVar[frozenset[str]] = frozenset()
    routes: ClassVar[Mapping[str, str]] = {}
    # What its requests and frames have a place for.
    carries: ClassVar[frozenset[str]] = frozenset(
        {"reasoning", "usage", "finish-reasons", "model-choice"}
        | {"tools", "tool-failures", "caller-tools", "cursors"}
    )
    # Of regenerate, edit, attachments and approval. A driver that left one out would get the backend blamed.
    extras: ClassVar[frozenset[str]] = frozenset()
    transport: str = "sse"  # a name in TRANSPORTS
    shows: ClassVar[Mapping[str, str]] = {}  # from [frames.shows]
    cursor_at: ClassVar[str | None] = None  # where a frame has its cursor, if not in its id
    sends = "both"  # of the history and its last message, where the protocol has a place for each

    # A translator is given a last frame with one of these as its `event`, if `last_frames` holds it.
    CLOSED = ":closed"  # the stream closed cleanly
    BROKE_OFF = ":broke-off"  # it did not, and `data` says how
    REFUSED = ":refused"  # the reply had an error status, and `data` is that status and its message
    last_frames: frozenset[str] = frozenset()

    def __init__(self, http: httpx.Client, routes: Mapping[str, str], body: Mapping[str, Any]) -> None:
        self.http = http
        self.body = body  # fields of the target's own, for the request that asks a question
        self.token: str | None = None  # from the target's login
        self.kept: dict[str, Any] = {}  # from the target's [[setup]]
        self.conversation_ids: dict[str, Any] = {}  # the backend's own id for each thread, text or number
        self._routes = {**self.routes, **routes}

    @classmethod
    def can_check(cls, capability: str) -> bool:
        """Whether a backend on this protocol may claim it."""
        return all(map(cls._has, CAPABILITIES[capability].driver_needs))

    @classmethod
    def _has(cls, need: str) -> bool:
        return defines(cls, need[:-2]) if need.endswith("()") else need in cls.carries | cls.extras

    def path(self, route: str, run: Run | None = None, **ids: str) -> str:
        """A route's path, with `{runId}`, `{threadId}` and any other ids filled in."""
        return fill_path(self._routes[route], placeholder_values(self, run) | ids)

    def filled(self, body: Any, run: Run) -> Any:
        """JSON with its placeholders, such as `{prompt}`, filled in for this run."""
        return fill_json(body, placeholder_values(self, run))

    def ready(self) -> None:  # noqa: B027 - most backends need nothing
        """Runs once the backend is ready and any login is done, and again after each restart."""

    def close(self) -> None:
        self.http.close()

    def content_type(self) -> str:
        """What a stream's content type must begin with, if the protocol's own client insists on one."""
        return ""

    def prepare(self, run: Run) -> None:  # noqa: B027 - most questions need nothing
        """Whatever must come before the question, such as uploading its images."""

    def submit(self, run: Run) -> None:  # noqa: B027 - most protocols ask and stream in one request
        """Hands the question over, if that is a request of its own."""

    @abstractmethod
    def stream(self, run: Run) -> httpx.Request:
        """The request whose reply is the turn's event stream."""

    @abstractmethod
    def translator(self, run: Run) -> Translator:
        """Turns the frames of one stream, in order, into events. It raises ProtocolError at a bad one."""

    def grammar(self, run: Run) -> Grammar:  # noqa: ARG002
        """A fresh judge of one stream. It raises ProtocolError where the protocol's own client would stop."""
        return lambda _frame: None

    def parts_in(self, event: str, data: Any) -> Iterable[Part]:  # noqa: ARG002
        """The citations, cards, files and state in a frame, given its event's name and its JSON."""
        return ()

    def first_parts(self, run: Run) -> Iterable[Part]:  # noqa: ARG002
        """What the client holds before the stream begins, for a patch to apply to."""
        return ()

    def resume(self, run: Run, cursor: str) -> httpx.Request:  # noqa: ARG002
        """Rejoins a turn. Without the `cursors` capability, the cursor is empty: the stream starts over."""
        raise self._lacks("resume")

    def cancel(self, run: Run) -> None:  # noqa: ARG002
        raise self._lacks("cancel")

    def stored(self, run: Run) -> Response | None:  # noqa: ARG002
        """The turn as the backend's store has it, or None while it does not."""
        raise self._lacks("stored")

    def reopen(self, run: Run) -> list[Exchange]:  # noqa: ARG002
        """The run's whole conversation, as a reader who opens it again is given it."""
        raise self._lacks("reopen")

    def listed(self) -> str:
        """The reader's newest conversations, as any text that holds their ids."""
        raise self._lacks("listed")

    def delete(self, run: Run) -> None:  # noqa: ARG002
        """Deletes the conversation, as its reader would."""
        raise self._lacks("delete")

    def forget(self, run: Run) -> None:  # noqa: B027 - not every backend can
        """Removes the conversation once its scenario is over."""

    def succeeded(self, reply: httpx.Response) -> httpx.Response:
        """The reply, unless it is a refusal, which breaks the promise being checked."""
        if not reply.is_success:
            raise RefusedRequest(reply)
        return reply

    def _lacks(self, method: str) -> CannotTell:
        return CannotTell(f"The backend claims a capability that needs {type(self).__name__}.{method}().")


def configured(driver: type[_Driver], **members: Any) -> type[_Driver]:
    """With what turnspec.toml says of it. It keeps its module, which tells whose driver it is."""
    return type(driver.__name__, (driver,), members | {"__module__": driver.__module__})


def transport_of(driver: Driver | type[Driver]) -> Transport:
    return TRANSPORTS[driver.transport]


def defines(driver: Driver | type[Driver], method: str) -> bool:
    """Whether it has a method of its own in place of this one of Driver's."""
    return getattr(driver if isinstance(driver, type) else type(driver), method) is not getattr(
        Driver, method
    )


def placeholder_values(driver: Driver, run: Run | None) -> dict[str, Any]:
    known = driver.kept | ({} if driver.token is None else {"token": driver.token})
    if run is None:
        return known
    said = ((("user", turn.input), ("assistant", turn.text)) for turn in run.earlier)
    history = [{"role": role, "content": text} for pair in said for role, text in pair if text]
    return known | {
        "runId": run.run_id,
        "threadId": driver.conversation_ids.get(run.thread_id, run.thread_id),
        "prompt": run.request.prompt,
        "model": run.request.model or USUAL_MODEL,
        "history": history,
        "messages": [*history, {"role": "user", "content": run.request.prompt}],
    }
