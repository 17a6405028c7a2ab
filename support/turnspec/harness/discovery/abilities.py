"""Which capabilities a backend is seen to offer. Whether it keeps their promises is for the run to say."""

import base64
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any, Self, TypeVar

import httpx

from turnspec.harness._waiting import until
from turnspec.harness.backends.session import Session
from turnspec.harness.discovery.opening import OpeningConversation
from turnspec.harness.discovery.question import Question
from turnspec.harness.drivers.contract import ContractDriver
from turnspec.harness.drivers.driver import Run, defines
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.pictures import picture_called
from turnspec.protocol import Image, Reasoning, Response, ToolSpec
from turnspec.providers.models import api_id
from turnspec.replay import Hold, ReceivedCall, Rejection, Reply, Say, ScriptedProvider, Think

_Found = TypeVar("_Found")
THOUGHT, BEGINNING, ANSWER = "Swifts never seem to land", "They sleep", "They sleep on the wing"
COUNTS = (4321, 765)
PLAIN = Reply((Say(ANSWER),))
RICH = Reply((Think(THOUGHT), Say(ANSWER)), usage=COUNTS)
_MODELS = ("gpt-5-mini", "gpt-5-codex", "claude-haiku-4.5", "claude-sonnet-4.5")
_NOTICE_SECONDS = 0.3  # for a backend to notice that its reader has left
_STORE_SECONDS = 1
_numbers = count(101)


class Trials:
    """Scripted questions, each in a conversation of its own, so that they can be asked side by side."""

    def __init__(self, session: Session, provider: ScriptedProvider) -> None:
        self.session, self.provider = session, provider
        self.patience = session.target.patience_seconds
        self._asked: list[Question] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.provider.reset()
        for question in self._asked:
            question.forget()

    def begin(self, *script: Reply | Rejection, holds: Sequence[Hold] = (), **fields: Any) -> Question:
        self.provider.script(prompt := f"Where does swift number {next(_numbers)} sleep?", script, holds)
        self._asked.append(question := Question.ask(self.session, prompt, **fields))
        return question

    def ask(self, *script: Reply | Rejection, **fields: Any) -> Question:
        return self.begin(*script, **fields).finish(self.patience)

    def halfway(self) -> tuple[Question, Callable[[], None]]:
        """A question whose answer has begun, and the way to let the model finish it."""
        question = self.begin(PLAIN, holds=[hold := Hold(BEGINNING)])
        until(lambda: hold.reached.is_set() or question.over, self.patience)
        question.wait(lambda: question.text, _STORE_SECONDS)
        return question, partial(self.provider.release, hold)

    def calls_for(self, question: Question) -> list[ReceivedCall]:
        return [call for call in self.provider.calls if call.prompt == question.run.request.prompt]


def side_by_side(*jobs: Callable[[], _Found]) -> list[_Found]:
    with ThreadPoolExecutor(len(jobs) or 1) as pool:
        return [future.result() for future in [pool.submit(job) for job in jobs]]


def observe(trials: Trials, opening: OpeningConversation) -> set[str]:
    driver = trials.session.driver
    trial_for = {
        "history": _ordinary_turn,
        "retries": _retries,
        "refusals": _refusal,
        "empty-answers": _empty_answer,
        "model-choice": _model_choice,
        "caller-tools": _caller_tools,
        "resume": _leaving,
        "cancel": _cancel,
        "queue": _queue,
        "contract": _contract,
        "attachments": _attachments,
        "regenerate": _replacing,
        "list": _listing,
        "delete": _deleting,
    }
    jobs = (partial(_offered, trial, trials) for name, trial in trial_for.items() if driver.can_check(name))
    offered = set[str]().union(*side_by_side(*jobs))
    first_answer = opening.questions[0].text
    if any(
        call.marker and call.marker in first_answer and _is_quoted(call, opening) for call in opening.calls
    ):
        offered.add("history")
    return set(filter(driver.can_check, offered))


def _is_quoted(answer: ReceivedCall, opening: OpeningConversation) -> bool:
    """Whether the call for the second question was sent the answer to the first."""
    later = opening.questions[-1].text
    follow_ups = (
        call for call in opening.calls if call is not answer and call.marker and call.marker in later
    )
    return any(str(answer.marker) in f"{call.conversation} {call.instructions}" for call in follow_ups)


def _offered(trial: Callable[[Trials], Iterator[str]], trials: Trials) -> set[str]:
    offered: set[str] = set()
    with suppress(BrokenPromise, httpx.HTTPError):  # a route that is refused is not offered
        offered.update(trial(trials))
    return offered


def _ordinary_turn(trials: Trials) -> Iterator[str]:
    if (response := (question := trials.ask(RICH)).response) is None:
        return
    if any(isinstance(item, Reasoning) for item in response.output_items):
        yield "reasoning"
    if response.usage and response.usage.prompt_tokens >= COUNTS[0]:
        yield "usage"
    if response.finish_reason:
        yield "finish-reasons"
    if trials.session.driver.can_check("replay") and question.rejoin().finish(_STORE_SECONDS).text:
        yield "replay"
    if _stored(trials, question):
        yield "store"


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
    for model, question in [(model, trials.begin(PLAIN, model=model)) for model in _MODELS]:
        calls = trials.calls_for(question.finish(trials.patience))
        if not (calls and api_id(calls[-1].model).startswith(api_id(model))):
            return
    yield "model-choice"


def _caller_tools(trials: Trials) -> Iterator[str]:
    question = trials.ask(PLAIN, tools=[ToolSpec(name="callers_own")])
    if any("callers_own" in call.tool_names for call in trials.calls_for(question)):
        yield "caller-tools"


def _leaving(trials: Trials) -> Iterator[str]:
    question, release = trials.halfway()
    question.leave()
    trials.provider.wait_for(
        lambda: any(call.hung_up for call in trials.calls_for(question)), _NOTICE_SECONDS
    )
    again = question.rejoin()
    again.wait(lambda: again.text, _STORE_SECONDS)
    release()
    if ANSWER in again.finish(trials.patience).text:
        yield from ("resume", "background")
        if all(frame.id for frame in again.frames):
            yield "cursors"
    elif (stored := _stored(trials, question)) and ANSWER in stored.text:
        yield "background"


def _cancel(trials: Trials) -> Iterator[str]:
    question, release = trials.halfway()
    try:
        trials.session.driver.cancel(question.run)
        yield "cancel"
        question.finish(2 * _STORE_SECONDS)
    finally:
        release()
    if (stored := _stored(trials, question)) and stored.text.strip() == BEGINNING:
        yield "partial-answers"


def _queue(trials: Trials) -> Iterator[str]:
    """Tried only where asking is a request of its own, since otherwise no queueing can be seen."""
    if not defines(trials.session.driver, "submit"):
        return
    first, release = trials.halfway()
    second = trials.begin(PLAIN, after=[first])
    until(lambda: second.stream or second.over, trials.patience)
    trials.provider.wait_for(lambda: trials.calls_for(second), _NOTICE_SECONDS)
    release()
    if any(ANSWER in str(call.conversation) for call in trials.calls_for(second.finish(trials.patience))):
        yield "queue"


def _contract(trials: Trials) -> Iterator[str]:
    if isinstance(driver := trials.session.driver, ContractDriver):
        driver.succeeded(driver.http.get(driver.path("threads")))
        yield "contract"


def _attachments(trials: Trials) -> Iterator[str]:
    image = Image(data=base64.b64encode(picture_called("swift.png")).decode())
    calls = trials.calls_for(trials.ask(PLAIN, attachments=[image]))
    if any(part.kind == "image" for call in calls for part in call.conversation):
        yield "attachments"


def _replacing(trials: Trials) -> Iterator[str]:
    """Asks a question again in place of itself. A backend that cannot replace takes it for a follow-up."""
    old = trials.ask(PLAIN)
    _stored(trials, old)
    trials.provider.forget(prompt := old.run.request.prompt or "")
    trials.provider.script(prompt, [PLAIN])
    thread_id, before = old.run.thread_id, len(trials.calls_for(old))
    request = old.run.request.model_copy(update={"thread_id": thread_id, "replaces": old.run.run_id})
    again = Question(trials.session, Run(request=request, thread_id=thread_id, replaced=old.run))
    calls = trials.calls_for(again.finish(trials.patience))[before:]
    if ANSWER in again.text and not any(
        ANSWER in f"{call.conversation} {call.instructions}" for call in calls
    ):
        yield from ("regenerate", "edit")


def _listing(trials: Trials) -> Iterator[str]:
    thread_id = trials.ask(PLAIN).run.thread_id
    if until(lambda: thread_id in trials.session.driver.listed(), _STORE_SECONDS):
        yield "list"


def _deleting(trials: Trials) -> Iterator[str]:
    """Only a conversation that the suite has just made is deleted."""
    driver, question = trials.session.driver, trials.ask(PLAIN)
    if _stored(trials, question):
        driver.delete(question.run)
        if until(lambda: driver.stored(question.run) is None, _STORE_SECONDS):
            yield "delete"


def _stored(trials: Trials, question: Question) -> Response | None:
    driver = trials.session.driver
    return until(lambda: driver.stored(question.run), _STORE_SECONDS) if driver.can_check("store") else None
