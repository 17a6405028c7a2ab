"""The tables that describe a protocol. Most of their text is JMESPath, or holds placeholders."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict

from turnspec.harness.drivers.placeholders import placeholders_in

QUESTION_PLACEHOLDERS = frozenset({"prompt", "messages"})
IN_PLACE_OF_ASK = ("first", "regenerate", "edit", "decide")
USUAL_METHODS = {
    **dict.fromkeys(("ask", *IN_PLACE_OF_ASK, "upload", "stop"), "POST"),
    **dict.fromkeys(("prepare", "subscribe", "listen", "resume", "list", "store"), "GET"),
    "delete": "DELETE",
}


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)


class Request(Table):
    route: str = ""
    headers: dict[str, str] = {}
    body: dict[str, Any] | None = None
    form: dict[str, Any] | None = None
    multipart: dict[str, Any] | None = None
    keep: dict[str, str] = {}  # a name for later requests, and where its value is in the reply
    refused: str | None = None  # true for a reply that is a refusal, though its status is a success

    @property
    def placeholders(self) -> set[str]:
        return placeholders_in([self.route, self.headers, self.body, self.form, self.multipart])


class Setup(Request):
    route: str
    before_login: bool = False


class TurnRequest(Request):
    transport: str | None = None
    stays_open: bool = False  # whether its socket serves the whole conversation
    late: bool = False  # whether its reply begins only once the model has written


class Store(Request):
    """`messages` is tried on the reply, and the others on each message."""

    messages: str
    question: str
    answer: str
    images: str | None = None
    parts: str | None = None  # a list, on which the answer and the next three are then tried
    thinking: str | None = None
    tool_call: str | None = None
    tool_result: str | None = None
    id: str | None = None
    parent: str | None = None  # for a store that keeps every branch


class Frames(Table):
    """Each is tried on every frame as `{event, data, raw}`."""

    text: str | None = None
    text_so_far: str | None = None
    thinking_so_far: str | None = None
    item: str | None = None  # which of the answer's messages the words belong to
    thinking: str | None = None
    tool_call: str | None = None  # gives {id, name, arguments}
    tool_result: str | None = None  # gives {id, output}, and perhaps `failed`
    approval: str | None = None  # gives what tool_call does
    prompt_tokens: str | None = None
    completion_tokens: str | None = None
    finish_reason: str | None = None
    conversation: str | None = None
    belongs_to: str | None = None  # on a shared stream, an id of the frame's turn or conversation
    cursor: str | None = None
    error: str | None = None
    stopped: str | None = None
    ending: str | None = None  # without it, a clean close is the ending
    keep: dict[str, str] = {}


class Shapes(Table):
    """How each entry of `{history}`, `{messages}`, `{attachments}` and `{decisions}` is written."""

    question: Any = {"role": "user", "content": "{prompt}"}
    answer: Any = {"role": "assistant", "content": "{answer}"}
    attachment: Any = "{image.url}"
    allow: Any = True
    deny: Any = False


class Description(NamedTuple):
    frames: Frames
    requests: Mapping[str, TurnRequest]  # each is whole, but for a message on the socket, which has no route
    shapes: Shapes
    store: Store | None = None

    @property
    def kept(self) -> set[str]:
        """The names of the values that a turn may come by."""
        tables = [*self.requests.values(), self.frames, *filter(None, [self.store])]
        names = {name for table in tables for name in vars(table)["keep"]}
        return names | ({"threadId"} if self.frames.conversation else set())

    def used_in(self, name: str) -> set[str]:
        return self.requests[name].placeholders if name in self.requests else set()

    def carries(self) -> frozenset[str]:
        frames = self.frames
        described = {
            "reasoning": frames.thinking or frames.thinking_so_far,
            "usage": frames.prompt_tokens and frames.completion_tokens,
            "finish-reasons": frames.finish_reason,
            "tools": frames.tool_call and frames.tool_result,
            "tool-failures": frames.tool_call and frames.tool_result,
            "cursors": "cursor" in self.used_in("resume"),
        }
        return frozenset({"model-choice", *filter(described.get, described)})

    def extras(self) -> frozenset[str]:
        """A client that sends the history can cut it short."""
        used = self.used_in("ask")
        if sends_history := used & {"history", "messages"}:
            used |= placeholders_in(self.shapes.question)
        described = {
            "regenerate": sends_history or self.requests.keys() & {"regenerate", "edit"},
            "edit": sends_history or "edit" in self.requests,
            "attachments": "attachments" in used,
            "approval": self.frames.approval and "decide" in self.requests,
        }
        return frozenset(filter(described.get, described))
