"""Which capabilities a backend is seen to offer. Whether it keeps their promises is for the run to say."""

import base64
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from secrets import token_hex
from uuid import uuid4

import httpx

from turnspec.harness._waiting import until
from turnspec.harness.discovery.probe import Probe
from turnspec.harness.drivers.contract import ContractDriver
from turnspec.harness.drivers.driver import Run, transport_of
from turnspec.harness.errors import BrokenPromise, Unearned
from turnspec.harness.learning.questions import (
    ANSWER,
    BEGINNING,
    COUNTS,
    PLAIN,
    RICH,
    STORE_SECONDS,
    Trials,
    side_by_side,
)
from turnspec.harness.pictures import picture_called
from turnspec.protocol import FunctionCallOutput, Image, Reasoning, ThreadList, ToolSpec
from turnspec.providers.models import api_id
from turnspec.replay import Hold, Rejection, Reply, Say

_MODELS = ("gpt-5-mini", "gpt-5-codex", "claude-haiku-4.5", "claude-sonnet-4.5")
# A backend that is written for OpenAI alone stumbles over these, and is not held to the rest.
_ANSWER_DIALECTS = ("no choices at first", "choices with no delta", "thinking in content parts")
_TOOL_DIALECTS = ("every call at index 0", "signatures wanted back")
_NOTICE_SECONDS = 0.3  # for a backend to notice that its reader has left
_KEEP_ALIVE_SECONDS = 17  # most frameworks send one every 15
_CROWD = 50


def run_trials(trials: Trials) -> set[str]:
    """A trial is run if the driver can check what it is listed under. It may rely on the rounds before it."""
    rounds: list[dict[str, Callable[[Trials], Iterator[str]]]] = [
        {"history": _ordinary_turn, "tools": _tools, "model-choice": _model_choice},
        {
            "retries": _retries,
            "refusals": _refusal,
            "empty-answers": _empty_answer,
            "caller-tools": _caller_tools,
            "resume": _leaving,
            "cancel": _cancel,
            "queue": _queue,
            "attachments": _attachments,
            "regenerate": _replacing,
            "list": _listing,
            "delete": _deleting,
            "served-tools": _served_tools,
            "proxy": _proxy,
            "dialects": _dialects,
        },
        {"crowds": _crowd},
        {"contract": _contract},
        {"restart": _restart},
    ]
    can_check = trials.driver.can_check
    for each in rounds:
        jobs = (partial(_offered, trial, trials) for name, trial in each.items() if can_check(name))
        trials.seen.update(*side_by_side(*jobs))
    return set(filter(can_check, trials.seen))


def _offered(trial: Callable[[Trials], Iterator[str]], trials: Trials) -> set[str]:
    offered: set[str] = set()
    with suppress(BrokenPromise, Unearned, httpx.HTTPError):  # a route that is refused is not offered
        offered.update(trial(trials))
    return offered


def _ordinary_turn(trials: Trials) -> Iterator[str]:
    if (response := (probe := trials.ask(RICH)).response) is None:
        return
    if any(isinstance(item, Reasoning) for item in response.output_items):
        yield "reasoning"
    if response.usage and response.usage.prompt_tokens >= COUNTS[0]:
        yield "usage"
    if response.finish_reason:
        yield "finish-reasons"
    if trials.driver.can_check("replay") and probe.rejoin().finish(STORE_SECONDS).text:
        yield "replay"
    if trials.driver.can_check("store") and (stored := trials.stored(probe)) and stored.text:
        yield "store"


def _tools(trials: Trials) -> Iterator[str]:
    """Only a tool that was named, or one that the suite serves, is called."""
    if "tools" not in trials.backend.claims:
        return
    first = trials.ask(trials.calling(""), PLAIN)
    if not any(result.success for result in _results_in(first)):
        return
    yield "tools"
    calls = trials.calls_for(trials.ask(PLAIN, after=[first]))
    if any(part.kind == "result" for call in calls for part in call.conversation):
        yield "tool-history"
    missing = trials.ask(trials.calling(f"missing_{token_hex(4)}"), PLAIN)
    if any(not result.success for result in _results_in(missing)):
        yield "tool-failures"


def _served_tools(trials: Trials) -> Iterator[str]:
    if not ((tools := trials.backend.tools) and "tools" in trials.seen):
        return
    meeting = trials.begin(trials.calling("meet", "meet"), PLAIN).finish(3 * STORE_SECONDS)
    if ["met" in result.output for result in _results_in(meeting)] == [True, True]:
        yield "parallel-tools"

    def has(stage: str) -> bool:
        return any(run.name == "wait" and run.stage == stage for run in tools.runs())

    if trials.driver.can_check("cancel"):
        waiting = trials.begin(trials.calling("wait"), PLAIN)
        try:
            if until(lambda: has("started"), 3 * STORE_SECONDS):
                trials.driver.cancel(waiting.run)
                yield from ["interrupts-tools"] * until(lambda: has("interrupted"), STORE_SECONDS)
        finally:
            tools.release()


def _retries(trials: Trials) -> Iterator[str]:
    if ANSWER in trials.ask(Rejection(500, retry_after=0.01), PLAIN).text:
        yield "retries"


def _refusal(trials: Trials) -> Iterator[str]:
    response = trials.ask(Reply((Say(ANSWER),), stop="refusal")).response
    if response and response.text == ANSWER and response.finish_reason in {"refusal", "content_filter"}:
        yield "refusals"


def _empty_answer(trials: Trials) -> Iterator[str]:
    response = trials.ask(Reply(()), PLAIN).response
    if response and response.status == "completed" and not response.text:
        yield "empty-answers"


def _model_choice(trials: Trials) -> Iterator[str]:
    for model, probe in [(model, trials.begin(PLAIN, model=model)) for model in _MODELS]:
        calls = trials.calls_for(probe.finish(trials.patience))
        if not (calls and api_id(calls[-1].model).startswith(api_id(model))):
            return
    yield "model-choice"


def _caller_tools(trials: Trials) -> Iterator[str]:
    probe = trials.ask(PLAIN, tools=[ToolSpec(name="callers_own", description="Bedrock wants one.")])
    if any("callers_own" in call.tool_names for call in trials.calls_for(probe)):
        yield "caller-tools"


def _leaving(trials: Trials) -> Iterator[str]:
    probe, release = trials.halfway()
    probe.reader.leave()
    trials.provider.wait_for(lambda: any(call.hung_up for call in trials.calls_for(probe)), _NOTICE_SECONDS)
    again = probe.rejoin()
    again.wait(lambda: again.text, STORE_SECONDS)
    release()
    if ANSWER in again.finish(trials.patience).text:
        yield from ("resume", "background")
        if all(frame.id for frame in again.frames):
            yield "cursors"
    elif "store" in trials.seen and (stored := trials.stored(probe)) and ANSWER in stored.text:
        yield "background"


def _cancel(trials: Trials) -> Iterator[str]:
    probe, release = trials.halfway()
    try:
        trials.driver.cancel(probe.run)
        yield "cancel"
        probe.finish(2 * STORE_SECONDS)
    finally:
        release()
    if "store" in trials.seen and (stored := trials.stored(probe)) and stored.text.strip() == BEGINNING:
        yield "partial-answers"


def _queue(trials: Trials) -> Iterator[str]:
    """The second question must have been accepted, and kept from the model, while the first was running."""
    first, release = trials.halfway()
    second = trials.begin(PLAIN, after=[first])
    trials.provider.wait_for(lambda: trials.calls_for(second), STORE_SECONDS)
    is_waiting = second.reader.answered and not trials.calls_for(second)
    release()
    calls = trials.calls_for(second.finish(trials.patience))
    if is_waiting and any(ANSWER in str(call.conversation) for call in calls):
        yield "queue"


def _attachments(trials: Trials) -> Iterator[str]:
    image = Image(data=base64.b64encode(picture_called("swift.png")).decode())
    calls = trials.calls_for(trials.ask(PLAIN, attachments=[image]))
    if any(part.kind == "image" for call in calls for part in call.conversation):
        yield "attachments"


def _replacing(trials: Trials) -> Iterator[str]:
    """Asks a question again in place of itself. A backend that cannot replace takes it for a follow-up."""
    old = trials.ask(PLAIN)
    if "store" in trials.seen:
        trials.stored(old)
    trials.provider.forget(prompt := old.run.request.prompt or "")
    trials.provider.script(prompt, [PLAIN])
    thread_id, before = old.run.thread_id, len(trials.calls_for(old))
    request = old.run.request.model_copy(update={"thread_id": thread_id, "replaces": old.run.run_id})
    again = Probe(trials.backend, trials.session, Run(request=request, thread_id=thread_id, replaced=old.run))
    calls = trials.calls_for(again.finish(trials.patience))[before:]
    if ANSWER in again.text and not any(
        ANSWER in f"{each.conversation} {each.instructions}" for each in calls
    ):
        yield from ("regenerate", "edit")


def _listing(trials: Trials) -> Iterator[str]:
    thread_id = trials.ask(PLAIN).run.thread_id
    thread_id = str(trials.driver.conversation_ids.get(thread_id, thread_id))
    if until(lambda: thread_id in trials.driver.listed(), STORE_SECONDS):
        yield "list"


def _deleting(trials: Trials) -> Iterator[str]:
    """Only a conversation that the suite has just made is deleted."""
    if "store" in trials.seen and trials.stored(probe := trials.ask(PLAIN)):
        trials.driver.delete(probe.run)
        if until(lambda: trials.driver.stored(probe.run) is None, STORE_SECONDS):
            yield "delete"


def _proxy(trials: Trials) -> Iterator[str]:
    """A backend that is meant to stand behind a proxy turns its buffering off, and keeps a pause alive."""
    if not transport_of(trials.driver).can_be_buffered:
        return
    probe, release = trials.halfway()
    view, before = probe.reader.view, probe.reader.view.keep_alives
    if probe.reader.headers.get("x-accel-buffering", "").lower() == "no":
        yield from ["proxy"] * probe.wait(lambda: view.keep_alives > before, _KEEP_ALIVE_SECONDS)
    release()
    probe.finish(trials.patience)


def _dialects(trials: Trials) -> Iterator[str]:
    model = _MODELS[0] if "model-choice" in trials.seen else None
    for dialect in (*_ANSWER_DIALECTS, *_TOOL_DIALECTS * ("tools" in trials.seen)):
        calling = [trials.calling("", "", dialect=dialect)] if dialect in _TOOL_DIALECTS else []
        probe = trials.ask(*calling, replace(RICH, dialect=dialect), model=model)
        is_heard = all(call.api == "chat" and call.body.get("stream") for call in trials.calls_for(probe))
        if not (is_heard and probe.text == ANSWER and len(_results_in(probe)) == 2 * len(calling)):
            return
    yield "dialects"


def _crowd(trials: Trials) -> Iterator[str]:
    """All must reach the model before any is answered. It stops at the first that is kept waiting."""
    crowd: dict[Probe, Hold] = {}
    for _ in range(_CROWD):
        probe = trials.begin(PLAIN, holds=[hold := Hold("")])
        crowd[probe] = hold
        until(lambda: hold.reached.is_set() or probe.over, 3 * STORE_SECONDS)  # noqa: B023 - called at once
        if not hold.reached.is_set():
            break
    all_at_once = hold.reached.is_set()
    for hold in crowd.values():
        trials.provider.release(hold)
    if all([probe.finish(trials.patience).text == ANSWER for probe in crowd]) and all_at_once:  # noqa: C419
        yield "crowds"


def _contract(trials: Trials) -> Iterator[str]:
    """It must have shown all of the contract that needs no tool and no thinking, and its other routes."""
    untried = {"contract", "reasoning", "tool-history", "tool-failures", "parallel-tools", "interrupts-tools"}
    if not (
        isinstance(driver := trials.driver, ContractDriver) and driver.capabilities <= trials.seen | untried
    ):
        return
    driver.succeeded(driver.http.get(driver.path("health")))
    driver.body_of(driver.http.get(driver.path("threads")), ThreadList)
    trials.stored(probe := trials.ask(PLAIN))
    unknown = driver.http.get(driver.path("run", runId=str(uuid4())))
    empty = driver.http.post(driver.path("submit"), json={})
    if driver.reopen(probe.run) and (unknown.status_code, empty.status_code) == (404, 400):
        yield "contract"


def _restart(trials: Trials) -> Iterator[str]:
    """Every promise about a restart is about what it keeps, so the store must be seen to outlast one."""
    if trials.backend.has_command and "store" in trials.seen and trials.stored(probe := trials.ask(PLAIN)):
        trials.backend.restart()
        trials.session.begin()
        if trials.stored(probe):
            yield "restart"


def _results_in(probe: Probe) -> list[FunctionCallOutput]:
    items = response.output_items if (response := probe.response) else []
    return [item for item in items if isinstance(item, FunctionCallOutput)]
