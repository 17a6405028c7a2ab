"""A heavy conversation, a phone that reads it in summary, and what that costs."""

import json
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from uuid import uuid4

import httpx

from turnspec.harness._scenario.beginning import model_for
from turnspec.harness._scenario.model import Script
from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness._transports.stream import MAX_FRAME_BYTES
from turnspec.harness._waiting import until
from turnspec.harness.actions.action import given, when
from turnspec.harness.contract._metering import Meter
from turnspec.harness.contract._workload import DELTA_CHARACTERS, HeavyTurn, earlier_turn, measured_turn
from turnspec.harness.contract.api import api_of, summary_of
from turnspec.harness.drivers.decoding import Decoder
from turnspec.harness.drivers.driver import Run
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history import History
from turnspec.harness.history._view import View
from turnspec.harness.history.facts import Fact
from turnspec.protocol import Response, SubmitRequest, ThreadPage
from turnspec.protocol.sse import SSEParser
from turnspec.replay import CallTool, Say

_OPENING, _WATCHING = "Opening the conversation", "Watching the turn"
_DECODED, _TOGETHER = "Watching the turn, decoded", "Opening and watching together"
_READ_TO_OPEN, _READ_TO_CONTINUE = "Read by the backend to open it", "Read by the backend to carry it on"


class HeavyConversation(Fact):
    thread_id: str


class HeavyTurnPlayed(Fact):
    workload: HeavyTurn
    run: Run


class PhoneGot(Fact):
    response: Response


class BytesCounted(Fact):
    sizes: dict[str, int | None]  # by measure, and None where they cannot be counted


@given("the conversation has {turns:Number} heavy turns")
def fill_with_heavy_turns(scenario: Scenario, turns: int) -> None:
    scenario.record(HeavyConversation(thread_id=str(uuid4())))
    for turn in map(earlier_turn, range(1, turns + 1)):
        scenario.model.will(*_calls(scenario, turn))
        scenario.model.will(Say(turn.answer, DELTA_CHARACTERS))
        run = _submit(scenario, scenario.model.script(turn.prompt))
        scenario.record(HeavyTurnPlayed(workload=turn, run=run))
    for played in played_in(scenario.history):
        _await_stored(scenario, played.run)


@when("a phone opens the conversation")
def open_on_phone(scenario: Scenario) -> None:
    api, meter = api_of(scenario), Meter()
    path = api.path("thread", threadId=_thread_id(scenario.history))
    with _counting_reads(scenario, _READ_TO_OPEN), meter.get(api.http, path, view="summary") as reply:
        reply.read()
    scenario.record(*(PhoneGot(response=run) for run in api.body_of(reply, ThreadPage).runs))
    scenario.record(BytesCounted(sizes={_OPENING: meter.received}))
    scenario.note("reader", "note", f"opens the conversation, in {meter.received:,} bytes")


@when("the phone watches a heavier turn")
def watch_on_phone(scenario: Scenario) -> None:
    """Watches a turn at its most costly: one call at a time, and no two deltas merged."""
    turn, meter = measured_turn(len(played_in(scenario.history)) + 1), Meter()
    for call in _calls(scenario, turn):
        scenario.model.will(call)
    scenario.model.will(Say(turn.answer, DELTA_CHARACTERS), usage=(91_500, 1_024))
    pauses = [turn.answer[:end] for end in range(0, len(turn.answer) + 1, DELTA_CHARACTERS)]
    script = scenario.model.script(turn.prompt, pauses)
    scenario.record(HeavyTurnPlayed(workload=turn, run=(run := _submit(scenario, script))))
    seen, decoded = _watch(scenario, run, script, meter)
    sizes: dict[str, int | None] = {_WATCHING: meter.received, _DECODED: decoded}
    if opening := bytes_in(scenario.history).get(_OPENING):
        sizes[_TOGETHER] = opening + meter.received
    scenario.record(PhoneGot(response=seen), BytesCounted(sizes=sizes))
    scenario.note("reader", "ending", f"has watched the turn, in {meter.received:,} bytes")


@when('the phone asks "{prompt:Text}"')
def ask_on_phone(scenario: Scenario, prompt: str) -> None:
    script = scenario.model.script(prompt)
    with _counting_reads(scenario, _READ_TO_CONTINUE):
        _await_stored(scenario, _submit(scenario, script))


def played_in(history: History) -> list[HeavyTurnPlayed]:
    thread_id = _thread_id(history)
    return [each for each in history.all(HeavyTurnPlayed) if each.run.request.thread_id == thread_id]


def bytes_in(history: History) -> dict[str, int | None]:
    return {name: size for each in history.all(BytesCounted) for name, size in each.sizes.items()}


def _thread_id(history: History) -> str:
    return history.latest(HeavyConversation, "heavy conversation").thread_id


def _calls(scenario: Scenario, turn: HeavyTurn) -> Iterator[CallTool]:
    for call_id, result in turn.results.items():
        scenario.workspace.write(name := f"logs/{call_id}.txt", result)
        yield CallTool("readFile", json.dumps({"filePath": scenario.workspace.relative(name)}), call_id)


def _submit(scenario: Scenario, script: Script) -> Run:
    api, thread_id = api_of(scenario), _thread_id(scenario.history)
    request = SubmitRequest(prompt=script.prompt, model=model_for(scenario, script), thread_id=thread_id)
    api.submit(run := Run(request=request))
    if not played_in(scenario.history):
        scenario.cleanups.callback(_forget, scenario, run)
    scenario.cleanups.callback(scenario.model.release, script)
    return run


def _forget(scenario: Scenario, run: Run) -> None:
    with suppress(httpx.HTTPError):
        api_of(scenario).forget(run)


def _await_stored(scenario: Scenario, run: Run) -> None:
    """Reads the stream to its end first, since polling a running turn would add to the backend's reads."""
    _watch(scenario, run, Script(""), Meter())
    stored = until(
        lambda: (summary := summary_of(scenario, run)).ended and summary, scenario.backend.patience
    )
    if not stored:
        raise BrokenPromise(f"The store still had no finished turn after {scenario.backend.patience:g} s.")
    if stored.status != "completed":
        raise BrokenPromise("A turn did not complete.", seen=stored.error.message if stored.error else None)


def _watch(scenario: Scenario, run: Run, script: Script, meter: Meter) -> tuple[Response, int]:
    """Gives the turn and its decoded size. The model carries on whenever all that it has said is here."""
    api, holds, decoded = api_of(scenario), deque(script.holds), 0
    view, decoder, parser = View(run.run_id), Decoder(api, run), SSEParser(MAX_FRAME_BYTES)
    deadline = monotonic() + scenario.backend.patience  # keep-alives would put off a read's own timeout
    with meter.get(api.http, api.path("stream", run), view="summary") as reply, suppress(httpx.ReadTimeout):
        chunks = api.succeeded(reply).iter_bytes()
        while monotonic() < deadline:
            while holds and len(holds[0].after) <= len(view.shown):
                scenario.provider.release(holds.popleft())
            if (chunk := next(chunks, None)) is None:
                break
            decoded += len(chunk)
            for frame in parser.feed(chunk):
                view.take(decoder.fact(frame, monotonic()))
    view.raise_frame_error("unreadable", "repeat", "after the ending")
    if not (view.ended and (seen := view.so_far())):
        awaited = "the words that the model had paused after" if holds else "the turn's ending"
        raise BrokenPromise(f"The phone never got {awaited}.", seen=view.shown[-200:])
    return seen, decoded


@contextmanager
def _counting_reads(scenario: Scenario, measure: str) -> Iterator[None]:
    before = scenario.backend.bytes_read()
    yield
    scenario.record(BytesCounted(sizes={measure: (scenario.backend.bytes_read() - before) or None}))
