"""A conversation in no provider's format. Each finished Turn is stored, so its shape is a versioned format.

`native` is what only the provider that made a part can read: signatures, encrypted reasoning, item ids. It is
sent back to the same provider and model, and never to a reader.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from turnspec.protocol import ToolSpec

Native = dict[str, Any]
MAX_CALL_BYTES = 16 * 1024 * 1024


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class PromptPart(_Stored):
    kind: Literal["prompt"] = "prompt"
    text: str


class ImagePart(_Stored):
    """An image from the user. It comes ahead of the prompt that it goes with."""

    kind: Literal["image"] = "image"
    media_type: str
    data: str = Field(repr=False)  # base64

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{self.data}"


class TextPart(_Stored):
    """What the model said or thought. One that was broken off has no `native`."""

    kind: Literal["message", "reasoning"]
    text: str
    native: Native | None = None


class CallPart(_Stored):
    kind: Literal["call"] = "call"
    call_id: str
    name: str
    arguments: str  # as the model wrote it, which may not be JSON
    native: Native | None = None


class ResultPart(_Stored):
    kind: Literal["result"] = "result"
    call_id: str
    output: str
    success: bool


class OpaquePart(_Stored):
    """A block that readers never see, such as redacted thinking or a tool that the provider ran."""

    kind: Literal["opaque"] = "opaque"
    native: Native


Part = Annotated[
    PromptPart | ImagePart | TextPart | CallPart | ResultPart | OpaquePart, Field(discriminator="kind")
]


class Turn(_Stored):
    """Parts in the order they happened. A turn may have stopped anywhere, even between call and result."""

    format: Literal[1] = 1
    provider_id: str
    model: str
    parts: list[Part]


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelRequest:
    turns: Sequence[Turn]  # oldest first; the last is the turn in progress
    instructions: str | None = None
    tools: Sequence[ToolSpec] = ()
    max_output_tokens: int | None = None
    reasoning_effort: str | None = None
    thinking_budget: int | None = None
    temperature: float | None = None
    max_call_bytes: int = MAX_CALL_BYTES  # of one tool call, which an adapter holds until it is whole
