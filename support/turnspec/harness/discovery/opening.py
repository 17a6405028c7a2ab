"""The conversation that comes before a run.

Each model call gets a marker of its own. The call whose marker reaches the reader is the answer, and the
others are side calls. If no marker does, nothing could be judged, and the cause is a set-up fault.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import httpx

from turnspec.harness.backends.session import Session
from turnspec.harness.discovery.question import Question
from turnspec.replay import ReceivedCall, ScriptedProvider

# Two turns, since many backends rewrite only a follow-up.
QUESTIONS = ("Where do grey herons sleep?", "And what do they feed their young?")
_CHOICES = 3  # a router or a guard may need another of the values that its schema allows
_FIRST_REQUEST_FACTOR = 3  # a first request may have code to compile or load


@dataclass
class OpeningConversation:
    questions: list[Question] = field(default_factory=list)
    calls: list[ReceivedCall] = field(default_factory=list)

    @property
    def was_answered(self) -> bool:
        """Whether the model's words came through. If only some did, that is a defect and no set-up fault."""
        shown = self.questions[0].text.casefold()
        return bool(self.calls) and (self.marks(shown) or "grey herons" in shown)

    def marks(self, text: str) -> bool:
        return any(call.marker and call.marker in text for call in self.calls)


def converse(session: Session, provider: ScriptedProvider, patience: float) -> OpeningConversation:
    """Teaches the provider the backend's side calls, and leaves nothing of the conversation behind."""
    with ExitStack() as cleanups:
        cleanups.callback(provider.reset)
        with _more_patience(session.driver.http, _FIRST_REQUEST_FACTOR * patience):
            opening, choice = first_question(session, provider, lambda asked: _await_answer(asked, patience))
        first = opening.questions[0]
        cleanups.callback(lambda: opening.questions[-1].forget())  # noqa: PLW0108 - the last one by then
        if opening.was_answered and (response := first.response) and response.status == "completed":
            provider.mark_calls(QUESTIONS[1], choice=choice)
            opening.questions.append(Question.ask(session, QUESTIONS[1], [first]).finish(patience))
        provider.learn_side_calls([question.text for question in opening.questions])
        opening.calls = [*provider.calls]
    return opening


def first_question(
    session: Session, provider: ScriptedProvider, hear_out: Callable[[Question], object]
) -> tuple[OpeningConversation, int]:
    """Asks the first question, with each choice in turn until one gets past the backend's routers.

    It gives that choice too, and leaves the provider marking calls.
    """
    for choice in range(_CHOICES):
        provider.reset()
        provider.mark_calls(QUESTIONS[0], choice=choice)
        hear_out(question := Question.ask(session, QUESTIONS[0]))
        question.leave()
        opening = OpeningConversation([question], [*provider.calls])
        may_be_routed = opening.calls and question.over and not opening.marks(question.raw)
        if opening.was_answered or not may_be_routed or choice == _CHOICES - 1:
            break
        question.forget()
    return opening, choice


def _await_answer(question: Question, patience: float) -> None:
    question.wait(lambda: question.text or question.problem, _FIRST_REQUEST_FACTOR * patience)
    if question.text or question.problem:
        question.finish(patience)


@contextmanager
def _more_patience(http: httpx.Client, seconds: float) -> Iterator[None]:
    usual, http.timeout = http.timeout, httpx.Timeout(seconds)
    try:
        yield
    finally:
        http.timeout = usual
