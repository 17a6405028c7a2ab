"""What a model or a tool can produce, and the Response that collects it."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

PREVIEW_CHARACTERS = 80


def left_out_when_unset() -> Any:
    return Field(default=None, exclude_if=lambda value: value is None)


class Schema(BaseModel):
    # Other servers add fields of their own. Building on first use keeps start-up short.
    model_config = ConfigDict(extra="allow", defer_build=True)


class Message(Schema):
    id: str
    type: Literal["message"] = "message"
    origin: str = "agent"
    content: str
    warnings: list[str] | None = left_out_when_unset()


class Reasoning(Schema):
    id: str
    type: Literal["reasoning"] = "reasoning"
    origin: str = "agent"
    content: str


class FunctionCall(Schema):
    id: str
    type: Literal["function_call"] = "function_call"
    origin: str = "agent"
    name: str
    arguments: str
    call_id: str


class FunctionCallOutput(Schema):
    id: str
    type: Literal["function_call_output"] = "function_call_output"
    origin: str = "tool_harness"
    call_id: str
    output: str
    success: bool
    truncated: bool | None = left_out_when_unset()
    output_bytes: int | None = left_out_when_unset()


class ErrorItem(Schema):
    id: str
    type: Literal["error"] = "error"
    origin: str = "system"
    code: str
    message: str


class Cancelled(Schema):
    id: str
    type: Literal["cancelled"] = "cancelled"
    origin: str = "system"
    reason: str | None = None


class Attachment(Schema):
    """A file from an agent, or an image from the user. `data` is base64, and summary views leave it out."""

    id: str
    type: Literal["attachment"] = "attachment"
    origin: str = "agent"
    name: str
    media_type: str
    size_bytes: int | None = left_out_when_unset()
    data: str | None = left_out_when_unset()
    truncated: bool | None = left_out_when_unset()


class ApprovalRequest(Schema):
    """The call with this id is held. It runs only if the thread's next turn allows it."""

    id: str
    type: Literal["approval_request"] = "approval_request"
    origin: str = "system"
    call_id: str
    name: str
    arguments: str


class ApprovalResponse(Schema):
    """What the user decided about a call that the turn before held."""

    id: str
    type: Literal["approval_response"] = "approval_response"
    origin: str = "user"
    call_id: str
    approved: bool
    reason: str | None = left_out_when_unset()


_KnownItem = (
    Message
    | Reasoning
    | FunctionCall
    | FunctionCallOutput
    | ErrorItem
    | Cancelled
    | Attachment
    | ApprovalRequest
    | ApprovalResponse
)
_KNOWN_TYPES = frozenset(item.model_fields["type"].default for item in get_args(_KnownItem))


class UnknownItem(Schema):
    """An item of a type that this release does not know, kept as it came."""

    id: str
    type: str
    origin: str = "agent"

    @field_validator("type")
    @classmethod
    def _is_unknown(cls, value: str) -> str:
        if value in _KNOWN_TYPES:
            raise ValueError(f"not a valid {value} item")
        return value


OutputItem = Annotated[
    Annotated[_KnownItem, Field(discriminator="type")] | UnknownItem, Field(union_mode="left_to_right")
]
Status = Annotated[
    Literal["queued", "in_progress", "completed", "error", "aborted"],
    BeforeValidator(lambda status: "completed" if status == "complete" else status),
]


class Usage(Schema):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    total_tokens: int = 0

    @classmethod
    def of(cls, prompt_tokens: int, completion_tokens: int) -> "Usage":
        total = prompt_tokens + completion_tokens
        return cls(prompt_tokens=prompt_tokens, completion_tokens=completion_tokens, total_tokens=total)

    def __add__(self, other: "Usage") -> "Usage":
        return Usage.of(
            self.prompt_tokens + other.prompt_tokens, self.completion_tokens + other.completion_tokens
        )


class ErrorDetail(Schema):
    code: str
    message: str


class Response(Schema):
    """One turn: the prompt, and everything that the model and its tools made of it."""

    id: str
    turn_id: str
    thread_id: str
    agent_id: str | None = None
    model_id: str
    provider_id: str
    created_at: int
    updated_at: int
    input: str | None = None
    status: Status
    output_items: list[OutputItem] = []
    usage: Usage | None = None
    finish_reason: str | None = None
    error: ErrorDetail | None = None

    @property
    def ended(self) -> bool:
        return self.status not in {"queued", "in_progress"}

    @property
    def text(self) -> str:
        """The answer as a reader sees it: the agent's messages, joined."""
        messages = (item for item in self.output_items if isinstance(item, Message))
        return "".join(message.content for message in messages if message.origin != "user")

    @property
    def approval_requests(self) -> list[ApprovalRequest]:
        """The calls that this turn held."""
        return [item for item in self.output_items if isinstance(item, ApprovalRequest)]


def summary_of(item: OutputItem) -> OutputItem:
    """The item as `view=summary` shows it: the same object if there is nothing to cut."""
    if isinstance(item, FunctionCallOutput) and len(item.output) > PREVIEW_CHARACTERS:
        preview, size = item.output[:PREVIEW_CHARACTERS], len(item.output.encode())
        return item.model_copy(update={"output": preview, "truncated": True, "output_bytes": size})
    if isinstance(item, Attachment) and item.data is not None:
        return item.model_copy(update={"data": None, "truncated": True})
    return item
