"""A run's items, as the model will be sent them."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Self

from pydantic import BaseModel

from turnspec.pipeline._log.entries import RunRecord
from turnspec.protocol import (
    ApprovalResponse,
    Attachment,
    FunctionCall,
    FunctionCallOutput,
    Message,
    OutputItem,
    Reasoning,
)
from turnspec.providers.rejections import TOO_LONG
from turnspec.providers.transcript import (
    CallPart,
    ImagePart,
    Native,
    OpaquePart,
    Part,
    PromptPart,
    ResultPart,
    TextPart,
    Turn,
)

_UNFINISHED = "The user allowed this call, but the turn ended before its result. It may have taken effect."
_LEFT_OUT = "(An image that the user sent here is left out.)"


class KeptImage(BaseModel):
    item_id: str
    size_bytes: int


class KeptTurn(Turn):
    """A turn as it is stored. Images stay in their items, so they take none of the room for history."""

    run_id: str | None = None  # not in what was stored in format 1
    images: Sequence[KeptImage] = ()

    def with_images(self, found: Mapping[str, Attachment]) -> Self:
        """Takes items by id. The model is told of an image that is not among them."""
        images = [
            ImagePart(media_type=item.media_type, data=item.data)
            if (item := found.get(image.item_id)) and item.data
            else PromptPart(text=_LEFT_OUT)
            for image in self.images
        ]
        return self.model_copy(update={"parts": _after_results(self.parts, images)}) if images else self

    def without_images(self) -> Self:
        parts = [PromptPart(text=_LEFT_OUT) if isinstance(part, ImagePart) else part for part in self.parts]
        return self.model_copy(update={"parts": parts})


class Transcriber:
    def __init__(self, record: RunRecord, prompt: str | None, max_tool_output_bytes: int) -> None:
        self._record, self._prompt, self._limit = record, prompt, max_tool_output_bytes
        self._parts: dict[str | int, Part | None] = {}
        self._images: dict[str, Attachment] = {}
        self._allowed: dict[str, str] = {}  # by call id, the item that stands in until there is a result

    def reserve(self, item_id: str) -> None:
        """Items keep the order in which they began, whichever finishes first."""
        self._parts[item_id] = None

    def add_opaque(self, native: Native) -> None:
        self._parts[len(self._parts)] = OpaquePart(native=native)

    def add(self, item: OutputItem, native: Native | None = None) -> None:
        if isinstance(item, Message | Reasoning):
            self._parts[item.id] = TextPart(kind=item.type, text=item.content, native=native)
        elif isinstance(item, FunctionCall):
            call = CallPart(call_id=item.call_id, name=item.name, arguments=item.arguments, native=native)
            self._parts[item.id] = call
            self._allowed.pop(item.call_id, None)  # some models use an id again
        elif isinstance(item, FunctionCallOutput):
            output = _head_and_tail(item.output, self._limit)
            self._parts[item.id] = ResultPart(call_id=item.call_id, output=output, success=item.success)
            if stand_in := self._allowed.pop(item.call_id, None):
                self._parts[stand_in] = None
        elif isinstance(item, ApprovalResponse) and item.approved:
            self._parts[item.id] = ResultPart(call_id=item.call_id, output=_UNFINISHED, success=False)
            self._allowed[item.call_id] = item.id
        elif isinstance(item, Attachment) and item.origin == "user":
            self._images[item.id] = item

    def turn(self) -> Turn:
        """The turn so far, for the next model call."""
        return self.kept().with_images(self._images)

    def kept(self, error_code: str | None = None) -> KeptTurn:
        """The turn for later turns. What the provider refused is left out, or it would refuse them all."""
        parts = [part for part in self._parts.values() if part is not None]
        images = [KeptImage(item_id=it.id, size_bytes=it.size_bytes or 0) for it in self._images.values()]
        results = _results(parts)
        if error_code == TOO_LONG or (error_code == "provider_rejected" and parts == results):
            parts, images = results, []
        elif self._prompt and self._prompt.strip():
            parts = _after_results(parts, [PromptPart(text=self._prompt)])
        record = self._record
        return KeptTurn(
            provider_id=record.provider_id,
            model=record.model,
            parts=parts,
            run_id=record.run_id,
            images=images,
        )


def _results(parts: Sequence[Part]) -> list[Part]:
    """The results that open a turn. They answer the turn before, so they come ahead of the question."""
    return list(takewhile(lambda part: part.kind == "result", parts))


def _after_results(parts: Sequence[Part], question: Sequence[Part]) -> list[Part]:
    results = _results(parts)
    return [*results, *question, *parts[len(results) :]]


def _head_and_tail(output: str, limit: int) -> str:
    data = output.encode()
    if len(data) <= limit:
        return output
    mark = f"\n[cut: this output is {len(data):,} bytes, and only its head and tail are shown]\n"
    half = (limit - len(mark)) // 2
    return data[:half].decode(errors="ignore") + mark + data[-half:].decode(errors="ignore")
