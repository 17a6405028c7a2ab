"""The client alone: a long run's events, as the pipeline encodes them, into a Response."""

import time
from collections.abc import Callable
from functools import partial
from statistics import median
from uuid import uuid4

from benchmarks._bench import Bench
from benchmarks._figures import Figure
from benchmarks._growth import tenfold
from benchmarks._model import words
from benchmarks._turns import Turn
from turnspec.client import StreamHydrator
from turnspec.harness.contract.relay import Relayed, relay
from turnspec.pipeline._log.entries import Envelope, frame
from turnspec.protocol import ItemDelta, ItemStart, Payload, Response, ResponseDone, ResponseStart


async def hydration(bench: Bench) -> list[Figure]:
    few, rounds = bench.size((10_000, 5), (100, 1))
    listed, streamed = {}, {}
    for size in (few, 10 * few):
        turn = Turn("", words(size - 3), str(uuid4()), str(uuid4()))
        events = _events(turn)
        body = b"".join(frame(b"%d" % number, event) for number, event in enumerate(events, 1))
        hydrator = StreamHydrator()
        listed[size] = _seconds(partial(hydrator.hydrate_from_events, events), turn, rounds)
        with relay(partial(_serve, body)) as url:
            streamed[size] = _seconds(partial(hydrator.hydrate_from_sse, url), turn, rounds)
    times = {"from JSON": listed[10 * few] * 1000, "over HTTP": streamed[10 * few] * 1000}
    per_event = {size: seconds / size * 1e6 for size, seconds in listed.items()}
    return [
        Figure(f"Hydrating {10 * few:,} events", "ms", times, "under 1,000", max(times.values()) < 1000),
        tenfold("Events hydrated: time per event", "µs", per_event),
    ]


def _events(turn: Turn) -> list[bytes]:
    """With no `item_done`, the text can only come from the deltas."""
    run = turn.run_id
    model = {"model_id": "gpt-5-mini", "provider_id": "openai"}
    payloads: list[Payload] = [
        ResponseStart(response_id=run, turn_id=run, thread_id=turn.thread_id, created_at=0, **model),
        ItemStart(item_id="1", item_type="message"),
        *(ItemDelta(item_id="1", delta_content=word) for word in turn.words),
        ResponseDone(response_id=run),
    ]
    envelope = Envelope(run, f"00-{uuid4().hex}-{uuid4().hex[:16]}-01")
    return [envelope.entry(number, payload).event for number, payload in enumerate(payloads, 1)]


def _serve(body: bytes, *_: str) -> Relayed:
    return Relayed(200, "text/event-stream", iter([body]))


def _seconds(hydrate: Callable[[], Response], turn: Turn, rounds: int) -> float:
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        response = hydrate()
        times.append(time.perf_counter() - began)
        turn.require("The hydrator made", response.text)
    return median(times)
