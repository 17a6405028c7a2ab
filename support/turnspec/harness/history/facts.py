"""The kinds of thing that happen in a scenario. Each fact has its time, its actor and its turn."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, dataclass_transform

from turnspec.harness.history.parts import Part
from turnspec.harness.outcome import Lane, MomentKind
from turnspec.protocol import Response, SSEFrame, StreamEvent

LineKind = Literal["question", "answer", "thinking", "call", "result"]
# The one who asked, someone who watches too, or the suite itself reading the turn again.
Role = Literal["asker", "onlooker", "rereader"]
Awaited = Literal["words", "an ending", "a close", "a reply", "the store"]

Person = Literal["the reader", "another user", "someone who has not signed in"]
READER: Person = "the reader"
OTHER_USER: Person = "another user"


class Line(NamedTuple):
    """One thing said in a conversation. A call's text is its arguments."""

    kind: LineKind
    text: str
    call_id: str = ""
    name: str = ""


class Picture(NamedTuple):
    """An image, and the words that the reader sent beside it. Only the reader knows its name."""

    media_type: str
    data: str  # base64
    beside: str = ""
    name: str = ""


class Exchange(NamedTuple):
    """A question in a stored conversation, with all that was said in answer."""

    question: str
    answer: str
    images: int = 0


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(field,))
class _Frozen:
    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True, eq=False)(cls)


class Fact(_Frozen):
    at: float = field(default_factory=time.monotonic)
    actor: Lane = "reader"
    turn: int | None = None  # its place in History.turns


class Asked(Fact):
    """A turn began. Its `cue` is the question that the model's script is kept under."""

    prompt: str | None  # None when the turn only answers a tool call
    cue: str = ""
    run_id: str = ""
    thread_id: str = ""
    follows: tuple[int, ...] = ()  # the earlier turns of its conversation
    script: tuple[Line, ...] = ()
    caller_tools: frozenset[str] = frozenset()
    known_results: Mapping[str, str] = field(default_factory=dict)  # a call's arguments: words in its result
    watched: bool = False  # whether it calls tools, and only ones that the suite serves
    bad_calls: bool = False  # whether its script has a tool call that is not known to succeed
    fixture: Mapping[str, Any] | None = None  # the Response that its fixture expects
    images: tuple[Picture, ...] = ()
    replaces: bool = False  # whether it regenerates an answer, or edits a question
    approval_tool: str = ""  # the name of the tool whose calls the backend must hold
    approval_arguments: str = "{}"  # with any others, a call may rightly need no approval
    approval_tool_is_watched: bool = False  # the suite serves it, and so sees every run
    decisions: Mapping[str, bool] = field(default_factory=dict)  # the id of a held call: whether it may run


class Connected(Fact):
    """A reader opened a connection. One that `starts_over` forgets what it had been shown."""

    reader: int = 0
    role: Role = "asker"
    starts_over: bool = True


class FrameReceived(Fact):
    frame: SSEFrame
    reader: int = 0
    events: tuple[StreamEvent, ...] = ()
    parts: tuple[Part, ...] = ()
    unreadable: str | None = None  # why the driver could make nothing, or nothing more, of it
    rejected: str | None = None  # why the protocol's own client would stop here


class KeptAlive(Fact):
    reader: int = 0


class StreamClosed(Fact):
    reader: int = 0
    how: Literal["closed", "broken", "refused", "left"] = "closed"
    detail: str = ""  # what broke it, the body of the refusal, or the limit that it went past
    flooded: bool = False


class StreamRefused(Fact):
    """The request for a turn's stream got an error status."""

    actor: Lane = "backend"
    request: str  # its method and path
    status: int


class ResumedAfter(Fact):
    """The whole of the stream that one cursor gave."""

    cursor: str
    frames: tuple[SSEFrame, ...]


class Lull(Fact):
    """The suite kept a turn waiting from `since` until now, behind a proxy with this limit on silence."""

    since: float
    idle_limit: float


class HeldBack(Fact):
    """The model paused, and the backend kept its last few characters from the reader."""

    characters: int


class StopPressed(Fact):
    pass


class GivenUp(Fact):
    """The turn was deleted or damaged on purpose, so nothing more is expected of it."""


class Replaced(GivenUp):
    """The reader regenerated or edited, which took the turn out of its conversation."""


class Reopened(Fact):
    """The whole of a turn's conversation, as the store gives it."""

    actor: Lane = "store"
    exchanges: tuple[Exchange, ...]


class Tried(Fact):
    """Someone tried to reach a turn's conversation, and should have got nothing of it."""

    who: Person
    what: str  # it completes "tries to ..."
    replies: tuple[str, ...] = ()
    question: str = ""  # what they asked in it, if anything
    listed_as: str = ""  # the backend's own id for the conversation, if it has one
    lists: bool = False  # whether the replies are lists, where the conversation's id alone gives it away


class ModelCalled(Fact):
    """The backend called the model. If it has no turn, it is a side call or one that has no script."""

    actor: Lane = "model"
    call: int = 0
    api: str = ""
    model: str = ""
    instructions: str = ""
    sent: tuple[Line, ...] = ()
    images: tuple[Picture, ...] = ()
    body: Mapping[str, Any] = field(default_factory=dict)
    refusal: str | None = None  # why it was refused
    refusal_kind: Literal["provider", "suite", "unscripted"] | None = None  # by whose rule, if any
    refused_at: tuple[str | int, ...] = ()  # the keys and indexes that lead to the fault in `body`
    writes: tuple[Line, ...] = ()  # what the model sets out to write
    usage: tuple[int, int] = (0, 0)
    tools: tuple[str, ...] = ()  # that it offers the model
    about: int | None = None  # its turn, or the one that a side call is made for
    names: tuple[str, ...] = ()  # that of its kind, and its role, such as "embedding"
    is_helper: bool = False  # a side call that is known for one, and is not merely without a script
    steered: bool = False  # a script for its name, or an outage, decided its answer
    rule: str | None = None  # the words under [side_calls] that took it
    like_the_answer: bool = False

    @property
    def text(self) -> str:
        """All the words that the model was sent."""
        return "\n".join([self.instructions, *(line.text for line in self.sent)])

    @property
    def unscripted(self) -> bool:
        """Whether it was refused only because the scenario has no answer for it."""
        return self.refusal_kind == "unscripted"


class ModelEnded(Fact):
    actor: Lane = "model"
    call: int = 0
    how: Literal["finished", "cut short", "declined", "broke off", "turned away", "abandoned"] = "finished"
    hung_up: bool = False  # the backend closed the call before its end
    thinking_hidden: bool = False  # the backend did not ask to see it, so the provider kept it back
    outcome: str = ""  # in words, for the report
    about: int | None = None

    @property
    def failed(self) -> bool:
        return self.how in {"turned away", "broke off"}


class ImageRefused(Fact):
    """From now on, the provider refuses these very bytes."""

    name: str


class KeyUsed(Fact):
    actor: Lane = "backend"
    key: str = field(repr=False)


class SecretHidden(Fact):
    """A file with these words was put outside the workspace."""

    secret: str


class FileRead(Fact):
    """What a file in the workspace holds."""

    text: str


class ToolRan(Fact):
    actor: Lane = "backend"
    name: str
    stage: str = "started"  # or "interrupted"
    arguments: Mapping[str, Any] = field(default_factory=dict)


class StoreRead(Fact):
    """What the store had for a turn. Unless the read is `settled`, the answer may still have been growing."""

    actor: Lane = "store"
    response: Response
    settled: bool = True


class Replied(Fact):
    """The backend's reply to a request that it may well refuse."""

    request: str  # its method and path
    status: int
    body: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    origin: str | None = None  # of the page that sent the request


class Measured(Fact):
    name: str
    value: float
    budget: float | None = None


class FaultInjected(Fact):
    actor: Lane = "backend"
    label: str


class Crashed(Fact):
    """The backend died, and the suite did not kill it."""

    actor: Lane = "backend"
    fate: str  # such as "The backend exited with 1"
    exit_code: int | None = None
    log: str = ""

    @property
    def report(self) -> str:
        return f"{self.fate}. {self.log}".strip()


class TimedOut(Fact):
    """The suite waited out its patience."""

    waited_for: Awaited
    seconds: float


class Logged(Fact):
    """All that the backend has logged since the scenario began. No check looks at it."""

    actor: Lane = "backend"
    text: str


class Noted(Fact):
    """A moment that the report shows and no check looks at."""

    kind: MomentKind = "note"
    label: str
