"""A heavy conversation, a phone that reads it in summary, and what that costs."""

import json
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from time import monotonic
from typing import NamedTuple
from uuid import uuid4

import httpx
import psutil

from turnspec.harness._drivers.driver import Run
from turnspec.harness._errors import BrokenPromise
from turnspec.harness._metering import Meter
from turnspec.harness._model import Script
from turnspec.harness._reading import Reading
from turnspec.harness._stage import Stage
from turnspec.harness._waiting import until
from turnspec.harness._workload import DELTA_CHARACTERS, HeavyTurn, earlier_turn, measured_turn
from turnspec.protocol import Response, SubmitRequest, ThreadPage
from turnspec.protocol._sse import SSEParser
from turnspec.replay import CallTool, Say

OPENING, WATCHING = "Opening the conversation", "Watching the turn"
DECODED, TOGETHER = "Watching the turn, decoded", "Opening and watching together"
READ_TO_OPEN, READ_TO_CONTINUE = "Read by the backend to open it", "Read by the backend to carry it on"
_MAX_FRAME_BYTES = 128 * 1024 * 1024
_KEPT = "heavy conversation"


class Played(NamedTuple):
    turn: HeavyTurn
    run: Run


@dataclass(slots=True)
class HeavyConversation:
    thread_id: str = field(default_factory=lambda: str(uuid4()))
    played: list[Played] = field(default_factory=list)
    on_the_phone: dict[str, Response] = field(default_factory=dict)  # by run id
    bytes: dict[str, int | None] = field(default_factory=dict)  # None where they cannot be counted


def heavy_conversation(stage: Stage) -> HeavyConversation:
    conversation: HeavyConversation = stage.kept(_KEPT)
    return conversation


def fill(stage: Stage, turns: int) -> None:
    stage.keep(_KEPT, conversation := HeavyConversation())
    for turn in map(earlier_turn, range(1, turns + 1)):
        stage.model.will(*_calls(stage, turn))
        stage.model.will(Say(turn.answer, DELTA_CHARACTERS))
        conversation.played.append(Played(turn, _submit(stage, stage.model.script(turn.prompt))))
    for _, run in conversation.played:
        _await_stored(stage, run)


def open_on_a_phone(stage: Stage) -> None:
    api, conversation, meter = stage.api, heavy_conversation(stage), Meter()
    path = api.path("thread", threadId=conversation.thread_id)
    with _counting_reads(stage, READ_TO_OPEN), meter.get(api.http, path, view="summary") as reply:
        reply.read()
    conversation.on_the_phone |= {run.id: run for run in api.body_of(reply, ThreadPage).runs}
    conversation.bytes[OPENING] = meter.received
    stage.timeline.note("reader", "note", f"opens the conversation, in {meter.received:,} bytes")


def watch_on_a_phone(stage: Stage) -> None:
    """The costly way: one call at a time, and each delta only once the last has arrived, so none merge."""
    conversation, meter = heavy_conversation(stage), Meter()
    turn = measured_turn(len(conversation.played) + 1)
    for call in _calls(stage, turn):
        stage.model.will(call)
    stage.model.will(Say(turn.answer, DELTA_CHARACTERS), usage=(91_500, 1_024))
    pauses = [turn.answer[:end] for end in range(0, len(turn.answer) + 1, DELTA_CHARACTERS)]
    script = stage.model.script(turn.prompt, pauses)
    conversation.played.append(Played(turn, run := _submit(stage, script)))
    seen, decoded = _watch(stage, run, script, meter)
    conversation.on_the_phone[run.run_id] = seen
    conversation.bytes |= {WATCHING: meter.received, DECODED: decoded}
    if opening := conversation.bytes.get(OPENING):
        conversation.bytes[TOGETHER] = opening + meter.received
    stage.timeline.note("reader", "ending", f"has watched the turn, in {meter.received:,} bytes")


def ask_on_a_phone(stage: Stage, prompt: str) -> None:
    script = stage.model.script(prompt)
    with _counting_reads(stage, READ_TO_CONTINUE):
        _await_stored(stage, _submit(stage, script))


def _calls(stage: Stage, turn: HeavyTurn) -> Iterator[CallTool]:
    for call_id, result in turn.results.items():
        stage.workspace.write(name := f"logs/{call_id}.txt", result)
        yield CallTool("readFile", json.dumps({"filePath": stage.workspace.relative(name)}), call_id)


def _submit(stage: Stage, script: Script) -> Run:
    api, conversation = stage.api, heavy_conversation(stage)
    request = SubmitRequest(
        prompt=script.prompt, model=stage.model_for(script), thread_id=conversation.thread_id
    )
    api.submit(run := Run(request=request))
    if not conversation.played:
        stage.cleanups.callback(_forget, stage, run)
    stage.cleanups.callback(stage.model.release, script)
    return run


def _forget(stage: Stage, run: Run) -> None:
    with suppress(httpx.HTTPError):
        stage.api.forget(run)


def _await_stored(stage: Stage, run: Run) -> None:
    """By way of the stream, since asking after a running turn makes a backend read it."""
    _watch(stage, run, Script(""), Meter())
    if (stored := until(partial(_summary_if_stored, stage, run), stage.backend.patience)) is None:
        raise BrokenPromise(f"The store still had no finished turn after {stage.backend.patience:g} s.")
    if stored.status != "completed":
        raise BrokenPromise("A turn did not complete.", seen=stored.error.message if stored.error else None)


def _summary_if_stored(stage: Stage, run: Run) -> Response | None:
    api = stage.api
    summary = api.body_of(api.http.get(api.path("run", run), params={"view": "summary"}), Response)
    return summary if summary.ended else None


def _watch(stage: Stage, run: Run, script: Script, meter: Meter) -> tuple[Response, int]:
    """Gives the turn and its decoded size. The model carries on whenever all that it has said is here."""
    api, holds, decoded = stage.api, deque(script.holds), 0
    reading, parser = Reading(run.run_id, api.translator(run)), SSEParser(_MAX_FRAME_BYTES)
    deadline = monotonic() + stage.backend.patience  # keep-alives would put off a read's own timeout
    with meter.get(api.http, api.path("stream", run), view="summary") as reply, suppress(httpx.ReadTimeout):
        chunks = api.succeeded(reply).iter_bytes()
        while monotonic() < deadline:
            while holds and len(holds[0].after) <= len(reading.shown):
                stage.provider.release(holds.popleft())
            if (chunk := next(chunks, None)) is None:
                break
            decoded += len(chunk)
            for frame in parser.feed(chunk):
                reading.take(frame, monotonic())
    if not (reading.reducer.ended and (seen := reading.reducer.snapshot())):
        awaited = "the words that the model had paused after" if holds else "the turn's ending"
        raise BrokenPromise(f"The phone never got {awaited}.", seen=reading.shown[-200:])
    return seen, decoded


@contextmanager
def _counting_reads(stage: Stage, measure: str) -> Iterator[None]:
    before = _bytes_read(stage)
    yield
    heavy_conversation(stage).bytes[measure] = (_bytes_read(stage) - before) or None


def _bytes_read(stage: Stage) -> int:
    """From files and sockets, by the kernel's count. That is Linux's alone, and misses Convex's client."""
    if not (stage.backend.offers("reference") and psutil.LINUX) or stage.reference.convex:
        return 0
    return sum(
        psutil.Process(each.pid).io_counters().read_chars for each in stage.reference.cluster.processes
    )
