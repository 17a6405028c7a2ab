"""A run's items, as the model will be sent them."""

from turnspec.pipeline._log.entries import RunRecord
from turnspec.protocol import FunctionCall, FunctionCallOutput, Message, OutputItem, Reasoning
from turnspec.providers._transcript import (
    CallPart,
    Native,
    OpaquePart,
    Part,
    PromptPart,
    ResultPart,
    TextPart,
    Turn,
)


class Transcriber:
    def __init__(self, record: RunRecord, prompt: str | None, max_tool_output_bytes: int) -> None:
        self._record, self._prompt, self._limit = record, prompt, max_tool_output_bytes
        self._parts: dict[str | int, Part | None] = {}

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
        elif isinstance(item, FunctionCallOutput):
            output = _head_and_tail(item.output, self._limit)
            self._parts[item.id] = ResultPart(call_id=item.call_id, output=output, success=item.success)

    def turn(self) -> Turn:
        parts = [part for part in self._parts.values() if part is not None]
        if self._prompt and self._prompt.strip():
            # The caller's tool outputs answer the turn before, so they come ahead of the prompt.
            place = next((at for at, part in enumerate(parts) if part.kind != "result"), len(parts))
            parts.insert(place, PromptPart(text=self._prompt))
        return Turn(provider_id=self._record.provider_id, model=self._record.model, parts=parts)


def _head_and_tail(output: str, limit: int) -> str:
    data = output.encode()
    if len(data) <= limit:
        return output
    mark = f"\n[cut: this output is {len(data):,} bytes, and only its head and tail are shown]\n"
    half = (limit - len(mark)) // 2
    return data[:half].decode(errors="ignore") + mark + data[-half:].decode(errors="ignore")
