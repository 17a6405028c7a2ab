"""Writes each conversation down as a History, for the laws to judge. No I/O."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence

import httpx

from benchmarks.soak._plan import FILES, PlannedTurn
from turnspec.harness import ContractDriver, Run
from turnspec.harness._drivers.decoding import Decoder
from turnspec.harness._runners.violations import violations_in
from turnspec.harness._scenario.recording import call_facts
from turnspec.harness.history import Asked, Connected, History, StoreRead
from turnspec.protocol import Response, SubmitRequest
from turnspec.replay import ReceivedCall

_KNOWN_RESULTS = {json.dumps({"filePath": name}): text for name, text in FILES.items()}
_DRIVER = ContractDriver(httpx.Client(verify=False), {}, {})  # noqa: S501 - it only reads frames


def violations(
    thread: Sequence[PlannedTurn],
    calls: Mapping[str | None, list[ReceivedCall]],
    reopened: Sequence[Response],
    exposed: Collection[str],
) -> Iterator[str]:
    """`calls` are by prompt. `exposed` runs may have lost a worker."""
    name, history = thread[0].thread_id, History(ContractDriver.capabilities | {"tools"})
    if [run.id for run in reopened] != [turn.run_id for turn in thread]:
        yield f"{name}: It was reopened with the turns {', '.join(run.id for run in reopened)}."
        return
    for number, (turn, again) in enumerate(zip(thread, reopened, strict=True)):
        _record(history, number, turn, calls.get(turn.prompt, []))
        history.add(StoreRead(turn=number, response=again))
        if problem := _unexplained(history, turn, may_be_lost=turn.run_id in exposed):
            yield f"{turn.run_id}: {problem}"
    for law, violation in violations_in(history):
        yield f"{name} breaks the law {law}: {violation}"


def _record(history: History, number: int, turn: PlannedTurn, calls: list[ReceivedCall]) -> None:
    """A thread's turns are answered in order, so a turn's number can stand for its time."""
    follows, run = tuple(range(number)), Run(request=SubmitRequest(prompt=turn.prompt))
    history.add(
        Asked(
            at=number, prompt=turn.prompt, run_id=turn.run_id, follows=follows, known_results=_KNOWN_RESULTS
        )
    )
    for reader, frames in enumerate((turn.live, turn.resumed)):
        decoder = Decoder(_DRIVER, run, number, reader)
        history.add(Connected(turn=number, reader=reader), *(decoder.fact(frame, number) for frame in frames))
    for place, call in enumerate(calls):
        history.add(*call_facts(call, place, number))


def _unexplained(history: History, planned: PlannedTurn, *, may_be_lost: bool) -> str | None:
    """What the laws allow of any backend, and these faults do not excuse in ours."""
    turn = history.turn
    if not all(view.ended for view in turn.views):
        return "A stream has no ending."
    for call in turn.calls:
        if call.called.refusal or not call.ended:
            return call.called.refusal or "A call to the model was left open."
    if turn.calls and sum(line.kind == "question" for line in turn.calls[0].called.sent) != len(
        history.turns
    ):
        return "A question was left out of the history."
    allowed = [] if planned.holds else ["completed"]
    allowed += ["aborted"] * (planned.cancel_after is not None) + ["worker_lost"] * may_be_lost
    ending = turn.response.error.code if turn.response.error else turn.response.status
    return None if ending in allowed else f"Nothing explains why it ended as {ending}."
