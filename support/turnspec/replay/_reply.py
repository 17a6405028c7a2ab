"""One model call, written in a scenario's own words and rendered in whichever API the backend speaks."""

import threading
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from turnspec.providers import Part

# By a rule of the real provider's, by a rule or limit of the suite's own, or merely for want of a script.
RefusalKind = Literal["provider", "suite", "unscripted"]
# What a call that is not for the answer is seen to be for. Each is also a name for such calls.
Role = Literal["helper", "embedding", "summary", "sub-agent", "via"]


@dataclass(frozen=True, slots=True)
class Say:
    """Text goes out a word at a time, each word with the space before it, unless `delta_size` is given."""

    text: str
    delta_size: int | None = None  # in UTF-16 code units, so a delta can end inside a surrogate pair


@dataclass(frozen=True, slots=True)
class Think:
    text: str


@dataclass(frozen=True, slots=True)
class CallTool:
    name: str
    arguments: str = "{}"
    call_id: str | None = None  # made up if left out


@dataclass(eq=False, slots=True)
class Hold:
    """The model stops once it has sent the delta that completes `after`, until it is released.

    `after` is looked for in the call's thinking and text. An empty one holds before the first delta.
    """

    after: str
    reached: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)
    from_call: int = 0  # the earliest call of its script that it may be in


@dataclass(frozen=True, slots=True)
class Rejection:
    """An HTTP error, in the API's own shape, in place of a stream.

    `code` goes out in the APIs whose errors have one. With the code `context_length_exceeded` and no
    `message`, each API says "context too long" in its own words. An `outage` is never used up. In the script
    for the answer, it also meets the question's side calls and embeddings.
    """

    status: int
    retry_after: float | None = None
    message: str | None = None
    code: str | None = None
    outage: bool = False


@dataclass(frozen=True, slots=True)
class Reply:
    """`stop` is how the model ends the call, and `fault` how the stream breaks off instead.

    With `stop="length"` or a fault, the last part is left unfinished, as the real API leaves it. The faults:
    `error`, an error event; `cut`, the connection drops; `closed`, the body ends cleanly with no terminal
    event; `silence`, nothing more comes; `malformed`, a frame that is not JSON.
    """

    parts: tuple[Say | Think | CallTool, ...] = ()
    usage: tuple[int, int] = (12, 8)  # prompt and completion tokens
    stop: Literal["stop", "length", "refusal", "content_filter"] = "stop"
    fault: Literal["error", "cut", "closed", "silence", "malformed"] | None = None
    bytes_per_write: int | None = None  # splits frames, and characters, across the network
    deltas_per_second: float | None = None
    spaces_trail: bool = False  # each word goes out with the space after it, not the space before
    dialect: str | None = None  # one of DIALECTS, for a streamed call to Chat Completions
    delta_size: int | None = None  # in characters, for its text, thinking and arguments alike


class Structure(NamedTuple):
    """The form that a call demands of its reply."""

    name: str
    schema: dict[str, Any] | None  # None for any JSON
    is_tool: bool = False


@dataclass(eq=False, slots=True, kw_only=True)
class ReceivedCall:
    """One request that the scripted provider got, and what became of it. Its headers are never kept."""

    api: str
    at: float  # by time.monotonic()
    model: str = ""
    body: dict[str, Any] = field(default_factory=dict)
    prompt: str | None = None  # of the script that it matched
    question: str | None = None  # the same, or for a side call the prompt of the script that it is about
    name: str | None = None  # of its kind, among the provider's `models`
    role: Role | None = None
    rule: str | None = None  # the words by which it was taken for a side call, and given a written reply
    like_the_answer: bool = False  # it was taken so, though it is made as the answer is
    steered: bool = False  # a script for its name, or an outage, decided its answer
    conversation: list[Part] = field(default_factory=list)
    tool_names: list[str] = field(default_factory=list)
    instructions: str | None = None
    structure: Structure | None = None
    answer: Reply | Rejection | None = None  # what the script held for it: the very object
    outcome: str = "in progress"
    ended_at: float | None = None
    refusal: str | None = None  # why it was refused
    refusal_kind: RefusalKind | None = None
    hung_up: bool = False  # the backend closed the connection before the answer ended
    done: threading.Event = field(default_factory=threading.Event)
    path: str = ""  # as it was requested, without the query
    refused_at: tuple[str | int, ...] = ()  # the keys and indexes that lead to the fault in `body`
    too_long: bool = False  # it was turned away as too long for the model's context
    side_call: bool = False  # made for something other than the answer, such as a title
    thinking_hidden: bool = False  # it did not ask to see the thinking in its `answer`, and was not shown it
    unplayable: str | None = None  # why its API could not carry its `answer` as written
    marker: str | None = None  # the word that its reply held, in an opening conversation
