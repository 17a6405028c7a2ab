"""A running turn's items: numbered, kept within their limit, logged, and transcribed for the model."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from turnspec.pipeline._endings import closings
from turnspec.pipeline._log.entries import Private
from turnspec.pipeline._log.writer import RunWriter
from turnspec.pipeline._transcriber import Transcriber
from turnspec.protocol import ItemDone, ItemStart, OutputItem, Usage
from turnspec.protocol.events import Payload
from turnspec.protocol.reducer import OpenItem
from turnspec.providers.decoder import TOO_LARGE, too_large
from turnspec.providers.transcript import Native


class RunFailure(Exception):
    """Ends the run with this error, which readers see."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code, self.message = code, message


def well_formed(text: str) -> str:
    """Joins surrogate pairs and replaces lone halves, which JSON can carry and UTF-8 cannot."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@dataclass(slots=True)
class _Growing:
    item: OpenItem
    size: int = 0
    half: str = ""  # a high surrogate whose partner is in the next delta


class RunOutput:
    def __init__(
        self, writer: RunWriter, transcriber: Transcriber, *, items: int, max_item_bytes: int
    ) -> None:
        self._writer, self._transcriber = writer, transcriber
        self._count, self._limit = items, max_item_bytes
        self._open: dict[str, _Growing] = {}
        self._opaque: list[Native] = []
        self.usage: Usage | None = None
        self._logged_usage: Usage | None = None

    def start(self, item_type: str, name: str | None = None) -> str:
        """Opens an item and gives its id."""
        self._count += 1
        item_id = str(self._count)
        self._open[item_id] = _Growing(OpenItem(item_id, item_type))
        self._transcriber.reserve(item_id)
        self.write(ItemStart(item_id=item_id, item_type=item_type, name=name and well_formed(name)))
        return item_id

    def add_text(self, item_id: str, text: str) -> None:
        growing = self._open[item_id]
        if text.isascii() and not growing.half:
            growing.size += len(text)
        else:
            text, growing.half = growing.half + text, ""
            if "\ud800" <= text[-1:] <= "\udbff":
                text, growing.half = text[:-1], text[-1]
            text = well_formed(text)
            growing.size += len(text.encode())
        if growing.size > self._limit:
            text = text.encode()[: self._limit - growing.size].decode(errors="ignore")  # as much as fits
        if text:
            growing.item.pieces.append(text)
            self._writer.write_delta(item_id, text)
        self.check_size(growing.size)

    def end_text(self, item_id: str, native: Native | None = None, *, warnings: Sequence[str] = ()) -> None:
        growing = self._open[item_id]
        if growing.half:
            growing.half = ""
            self.add_text(item_id, "\ufffd")
        if (item := growing.item.so_far()) is not None:
            if warnings:
                item = item.model_copy(update={"warnings": [*map(well_formed, warnings)]})
            self.finish(item, native)

    def finish(self, item: OutputItem, native: Native | None = None) -> None:
        native = native and _well_formed_json(native)
        self.write(ItemDone(item_id=item.id, final_item=item), native)
        self._transcriber.add(item, native)
        del self._open[item.id]

    def add_opaque(self, native: Native) -> None:
        self._opaque.append(native := _well_formed_json(native))
        self._transcriber.add_opaque(native)

    def close_open_items(self) -> None:
        for closing in closings([growing.item for growing in self._open.values()]):
            if isinstance(closing, ItemDone):
                self.finish(closing.final_item)
            else:
                self.write(closing)
        self._open.clear()

    def check_size(self, size: int) -> None:
        if size > self._limit:
            raise RunFailure(TOO_LARGE, too_large(self._limit))

    def write(self, payload: Payload, native: Native | None = None) -> None:
        usage = self.usage if self.usage is not self._logged_usage else None
        private = Private(before=self._opaque, native=native, usage=usage)
        self._writer.write(payload, private if self._opaque or native or usage else None)
        self._opaque, self._logged_usage = [], self.usage

    async def flushed(self) -> None:
        await self._writer.flushed()


def _well_formed_json(native: Native) -> Native:
    return dict(json.loads(well_formed(json.dumps(native, ensure_ascii=False))))
