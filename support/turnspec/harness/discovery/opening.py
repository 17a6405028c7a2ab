"""The conversation that comes before a run.

Each model call gets a marker of its own. The call whose marker reaches the reader is the answer, and the
others are side calls. If no marker does, nothing could be judged, and the cause is a set-up fault.
"""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field

from turnspec.harness._scenario.recording import lines_sent
from turnspec.harness.backends.backend import Backend
from turnspec.harness.backends.session import FIRST_REQUEST_FACTOR, Session
from turnspec.harness.discovery.probe import Probe
from turnspec.harness.history._history import Opening
from turnspec.replay import ReceivedCall, ScriptedProvider

# Two turns, since many backends rewrite only a follow-up.
QUESTIONS = ("Where do grey herons sleep?", "And what do they feed their young?")
_CHOICES = 3  # a router or a guard may need another of the values that its schema allows


@dataclass
class OpeningConversation:
    questions: list[Probe] = field(default_factory=list)
    calls: list[ReceivedCall] = field(default_factory=list)

    @property
    def was_answered(self) -> bool:
        """Whether the model's words came through. If only some did, that is a defect and no set-up fault."""
        shown = self.questions[0].text.casefold()
        return bool(self.calls) and (self.marks(shown) or "grey herons" in shown)

    def marks(self, text: str) -> bool:
        return any(call.marker and call.marker in text for call in self.calls)

    @property
    def sends_history(self) -> bool:
        """Whether the call for the second question was sent the answer to the first."""
        first, later = (
            [call for call in self.calls if call.marker and call.marker in probe.text]
            for probe in (self.questions[0], self.questions[-1])
        )
        sent = " ".join(f"{call.conversation} {call.instructions}" for call in later if call not in first)
        return any(str(call.marker) in sent for call in first)


def converse(backend: Backend, session: Session, provider: ScriptedProvider) -> OpeningConversation:
    """Learns the side calls and the backend's `opening`, and leaves no conversation behind."""
    with ExitStack() as cleanups:
        cleanups.callback(provider.reset)
        opening, choice = first_question(backend, session, provider)
        first = opening.questions[0]
        cleanups.callback(lambda: opening.questions[-1].forget())  # noqa: PLW0108 - the last one by then
        if opening.was_answered and (response := first.response) and response.status == "completed":
            provider.mark_calls(QUESTIONS[1], choice=choice)
            opening.questions.append(
                Probe.ask(backend, session, QUESTIONS[1], [first]).finish(backend.patience)
            )
        provider.learn_side_calls([probe.text for probe in opening.questions])
        opening.calls = [*provider.calls]
    if opening.was_answered:
        call = next((call for call in opening.calls if not call.side_call), opening.calls[0])
        sent = tuple(lines_sent(call.conversation))
        backend.opening = Opening(
            QUESTIONS[0], call.api, call.instructions or "", sent, tuple(call.tool_names)
        )
        backend.said_before |= {*QUESTIONS}
        follow_ups = [f"{each.conversation} {each.instructions}" for each in opening.calls]
        follow_ups = [sent for sent in follow_ups if QUESTIONS[1] in sent]
        backend.sends_no_history = bool(follow_ups) and not (
            opening.sends_history or any(QUESTIONS[0] in sent for sent in follow_ups)
        )
    return opening


def first_question(
    backend: Backend,
    session: Session,
    provider: ScriptedProvider,
    wait_for_reply: Callable[[Probe], object] | None = None,
) -> tuple[OpeningConversation, int]:
    """Asks the first question, with each choice in turn until one gets past the backend's routers.

    It gives that choice too, and leaves the provider marking calls.
    """
    seconds = FIRST_REQUEST_FACTOR * backend.patience
    for choice in range(_CHOICES):
        provider.reset()
        provider.mark_calls(QUESTIONS[0], choice=choice)
        with session.longer_patience():
            probe = Probe.ask(backend, session, QUESTIONS[0])
        if wait_for_reply:
            wait_for_reply(probe)
        elif probe.wait(lambda: probe.text or probe.problem, seconds):  # noqa: B023 - called at once
            probe.finish(backend.patience)
        probe.reader.leave()
        opening = OpeningConversation([probe], [*provider.calls])
        may_be_routed = opening.calls and probe.over and not opening.marks(probe.raw)
        if opening.was_answered or not may_be_routed or choice == _CHOICES - 1:
            break
        probe.forget()
    return opening, choice
