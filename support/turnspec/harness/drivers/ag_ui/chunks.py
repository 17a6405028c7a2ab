"""AG-UI's CHUNK events, written out: a run of them is short for START, its contents, and END."""

from collections.abc import Iterator

from turnspec.harness.drivers.json_events import Json

# The field that names what is being written, and the stage that adds to it.
_FAMILIES = {
    "TEXT_MESSAGE": ("messageId", "CONTENT"),
    "REASONING_MESSAGE": ("messageId", "CONTENT"),
    "TOOL_CALL": ("toolCallId", "ARGS"),
}
CHUNKS = frozenset(f"{family}_CHUNK" for family in _FAMILIES)
_ENDS_EVERY_RUN = {"RUN_STARTED", "RUN_FINISHED", "RUN_ERROR", "MESSAGES_SNAPSHOT"}
_ENDS_ITS_AUTHORS_RUN = {
    *(f"{family}_{stage}" for family, (_, middle) in _FAMILIES.items() for stage in ("START", middle, "END")),
    *(f"THINKING_TEXT_MESSAGE_{stage}" for stage in ("START", "CONTENT", "END")),
    *("TOOL_CALL_RESULT", "STATE_SNAPSHOT", "STATE_DELTA", "CUSTOM", "STEP_STARTED", "STEP_FINISHED"),
    *("REASONING_START", "REASONING_END", "THINKING_START", "THINKING_END"),
    *("SUBAGENT_FINISHED", "SUBAGENT_ERROR"),
}


class Chunks:
    """One for each stream. The agent and each of its subagents may have one run of chunks open."""

    def __init__(self) -> None:
        self._openers: dict[str | None, Json] = {}

    def continued_by(self, chunk: Json) -> Json | None:
        """The chunk that began the run which this one adds to."""
        name, author = _id_field(chunk), chunk.get("subagentRunId")
        alike = {who: each for who, each in self._openers.items() if each["type"] == chunk["type"]}
        if key := chunk.get(name):
            return next((each for each in alike.values() if each[name] == key), None)
        if author is None and len(alike) == 1:
            return next(iter(alike.values()))
        return alike.get(author)

    def written_out(self, event: Json) -> Iterator[Json]:
        """It raises KeyError at a first chunk that does not say what it begins."""
        kind, author = event["type"], event.get("subagentRunId")
        if kind in CHUNKS:
            yield from self._chunk(event)
            return
        if kind in _ENDS_EVERY_RUN:
            for each in [*self._openers]:
                yield from self._end(each)
        elif kind in _ENDS_ITS_AUTHORS_RUN:
            yield from self._end(author)
        yield event

    def _chunk(self, chunk: Json) -> Iterator[Json]:
        family, author = chunk["type"].removesuffix("_CHUNK"), chunk.get("subagentRunId")
        name, middle = _FAMILIES[family]
        if (opener := self.continued_by(chunk)) is None:
            yield from self._end(author)
            yield chunk | {"type": f"{family}_START", name: chunk[name]}
            opener = self._openers[author] = chunk
        yield {"type": f"{family}_{middle}", name: opener[name], "delta": chunk.get("delta") or ""}

    def _end(self, author: str | None) -> Iterator[Json]:
        if opener := self._openers.pop(author, None):
            name = _id_field(opener)
            yield {"type": opener["type"].replace("_CHUNK", "_END"), name: opener[name]}


def _id_field(chunk: Json) -> str:
    return _FAMILIES[chunk["type"].removesuffix("_CHUNK")][0]
