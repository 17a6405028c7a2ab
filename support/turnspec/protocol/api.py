"""The JSON bodies of the HTTP API, other than Response."""

import base64
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator
from pydantic.alias_generators import to_camel

from turnspec.protocol.items import Response, Schema

ID_PATTERN = r"^[A-Za-z0-9_-]{1,128}$"
Id = Annotated[str, Field(pattern=ID_PATTERN)]
MAX_ATTACHMENTS = 20
View = Literal["full", "summary"]
_NULL_IS_EMPTY = BeforeValidator(lambda value: [] if value is None else value)
# How each kind of image that the providers take begins.
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}


class _Body(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, defer_build=True
    )


class ToolSpec(_Body):
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
    description: str = ""
    parameters: dict[str, Any] = {"type": "object", "properties": {}}


class ToolOutput(_Body):
    call_id: str
    output: str


class Image(_Body):
    """An image that goes with a question. `data` is base64, and `media_type` is read from it."""

    model_config = ConfigDict(extra="forbid")

    data: str = Field(repr=False)
    media_type: str | None = None
    name: Annotated[str, Field(max_length=256)] = "image"

    @classmethod
    def from_file(cls, path: str | Path) -> Self:
        return cls(data=base64.b64encode(Path(path).read_bytes()).decode(), name=Path(path).name)

    @property
    def size_bytes(self) -> int:
        return len(self.data.rstrip("=")) * 3 // 4

    @field_validator("data")
    @classmethod
    def _is_base64(cls, data: str) -> str:
        data = "".join(data.split())  # the base64 command wraps its lines
        try:
            base64.b64decode(data, validate=True)
        except ValueError:
            raise ValueError("data must be base64, with no `data:` prefix") from None
        return data

    @model_validator(mode="after")
    def _is_an_image(self) -> Self:
        """The bytes decide, since browsers go by a file's name and providers refuse a type that is wrong."""
        start = base64.b64decode(self.data[:16])
        found = (kind for kind, signature in _SIGNATURES.items() if re.match(signature, start, re.DOTALL))
        self.media_type = next(found, None)
        if self.media_type is None:
            raise ValueError("an attachment must be a PNG, JPEG, GIF or WebP image")
        return self


class Approval(_Body):
    """The reader's decision on a held call. The model is told the `reason` for a denial."""

    model_config = ConfigDict(extra="forbid")

    call_id: str
    approved: Annotated[bool, Field(strict=True)]
    reason: Annotated[str, Field(max_length=4096)] | None = None


class SubmitRequest(_Body):
    # A misspelt `threadId` would otherwise start a new thread without a word.
    model_config = ConfigDict(extra="forbid")

    prompt: str | None = None
    provider_id: Literal["openai", "openai-chat", "anthropic", "agent"] | None = None
    model: Annotated[str, Field(min_length=1, max_length=256)] | None = None
    thread_id: Id | None = None
    turn_id: Id | None = None
    run_id: Id | None = None
    agent_id: Id | None = None
    instructions: str | None = None
    max_output_tokens: Annotated[int, Field(gt=0)] | None = None
    reasoning_effort: Annotated[str, Field(pattern=r"^[a-z]{1,16}$")] | None = None
    thinking_budget: Annotated[int, Field(ge=1024)] | None = None
    tools: Annotated[list[ToolSpec], _NULL_IS_EMPTY] = []
    tool_outputs: Annotated[list[ToolOutput], _NULL_IS_EMPTY] = []
    attachments: Annotated[list[Image], Field(max_length=MAX_ATTACHMENTS), _NULL_IS_EMPTY] = []
    approvals: Annotated[list[Approval], _NULL_IS_EMPTY] = []
    replaces: Id | None = None
    temperature: Annotated[float, Field(ge=0, le=2, strict=True)] | None = None

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        says_something = (
            (self.prompt or "").strip() or self.attachments or self.tool_outputs or self.approvals
        )
        # A blank prompt beside `replaces` is an edit that was emptied, not a wish to ask the same again.
        if not says_something and not (self.replaces and self.prompt is None):
            raise ValueError("prompt is required, unless there are toolOutputs, approvals or attachments")
        if self.replaces and self.approvals:
            raise ValueError("approvals cannot go with replaces, since an allowed call would run again")
        if self.thinking_budget and self.max_output_tokens and self.thinking_budget >= self.max_output_tokens:
            raise ValueError("thinkingBudget must be below maxOutputTokens")
        if len({tool.name for tool in self.tools}) < len(self.tools):
            raise ValueError("tools holds two tools of one name")
        return self


class Submission(_Body):
    run_id: str
    thread_id: str
    turn_id: str
    stream_url: str


class Thread(Schema):
    id: str
    title: str = ""
    model_id: str | None = None
    provider_id: str | None = None
    created_at: int | None = None
    updated_at: int | None = None


class ThreadPage(_Body):
    thread: Thread
    runs: list[Response]
    next_cursor: str | None = None


class ThreadList(_Body):
    threads: list[Thread]
    next_cursor: str | None = None
