"""Describes a protocol of the backend's own, by seeing where the model's words come out."""

from dataclasses import replace
from functools import partial

from turnspec.harness.backends.session import FIRST_REQUEST_FACTOR
from turnspec.harness.discovery.opening import QUESTIONS, OpeningConversation
from turnspec.harness.discovery.probe import Probe
from turnspec.harness.discovery.setup_faults import excerpt
from turnspec.harness.drivers.driver import transport_of
from turnspec.harness.drivers.transports import TRANSPORTS
from turnspec.harness.errors import CannotTell
from turnspec.harness.learning import fields
from turnspec.harness.learning.guesses import Table
from turnspec.harness.learning.questions import BEGINNING, COUNTS, RICH, THOUGHT, Trials, side_by_side
from turnspec.protocol import SSEFrame
from turnspec.replay import Rejection, Reply, Say, ScriptedProvider

_QUIET_SECONDS = 2  # after the answer, for a stream that neither closes nor says that it is over
_CUT_SHORT = ("length", "max_tokens", "max_output_tokens")


class Describer:
    def __init__(self, provider: ScriptedProvider, patience: float) -> None:
        self._provider, self._patience = provider, patience

    def wait_for_reply(self, probe: Probe) -> None:
        """Waits for the whole reply to a question, though it is not yet known how the backend ends one."""
        seconds = FIRST_REQUEST_FACTOR * self._patience
        if probe.wait(lambda: probe.problem or self._words(probe), seconds):
            probe.wait(lambda: self._ending(probe), _QUIET_SECONDS)
            # Only the close tells one JSON reply from the first of several, or shows what follows "done".
            if transport_of(probe.session.driver).is_http_body:
                probe.finish(_QUIET_SECONDS)

    def _frames(self, probe: Probe) -> tuple[str, list[SSEFrame]]:
        if transport_of(driver := probe.session.driver).has_frames:
            return driver.transport, probe.frames
        transport = fields.find_transport(probe.reader.headers.get("content-type", "").lower(), probe.raw)
        return transport, fields.reframed(transport, probe.raw)

    def _words(self, question: Probe) -> fields.Words | None:
        markers = [f"{QUESTIONS[0]} {call.marker}" for call in self._provider.calls if call.marker]
        return fields.find_words(self._frames(question)[1], markers) if markers else None

    def _ending(self, question: Probe) -> str | None:
        words = self._words(question)
        return fields.find_ending(self._frames(question)[1], words) if words else None

    def described(self, guess: Table, opening: OpeningConversation) -> Table | None:
        question = opening.questions[0]
        transport, frames = self._frames(question)
        if (words := self._words(question)) is None:
            return None
        kind = TRANSPORTS[transport]
        ending = self._ending(question) if kind.streams and kind.has_frames else None
        if not (
            ending
            or (question.over and not question.problem)
            or (ending := fields.last_message(frames, words))
        ):
            raise CannotTell(
                "The answer was found, but the connection stays open and nothing says that it is over. "
                f"Have the backend send a last message. The reply was:\n{excerpt(question.raw)}"
            )
        found = {"text_so_far" if words.grows else "text": str(words.place), "ending": ending}
        return guess | {"transport": transport, "frames": {key: path for key, path in found.items() if path}}


def all_frames(trials: Trials, known: dict[str, str], opening: OpeningConversation) -> dict[str, str]:
    """Makes the model think, count, stop short and fail, and sees where each comes out."""
    beginning = Reply((Say(BEGINNING),))
    with trials:
        scripts = (RICH, replace(beginning, stop="length"))
        rich, cut_short = side_by_side(*(partial(trials.ask, script) for script in scripts))
        # A failure may well be retried, and may leave a stream open for ever.
        troubles = (Rejection(400), replace(beginning, fault="error"))
        failed = side_by_side(*(partial(_fail, trials, trouble) for trouble in troubles))
    thinking = fields.find_words(rich.frames, [THOUGHT])
    place = str(thinking.place) if thinking else None
    text = known.get("text") or known["text_so_far"]
    success = [*opening.questions[0].frames, *rich.frames]
    found = {
        "thinking_so_far" if thinking and thinking.grows else "thinking": place if place != text else None,
        "prompt_tokens": fields.find_value(rich.frames, COUNTS[:1]),
        "completion_tokens": fields.find_value(rich.frames, COUNTS[1:]),
        "finish_reason": fields.find_value(cut_short.frames, _CUT_SHORT),
        "error": fields.find_error([one.frames for one in failed], success, text, BEGINNING),
    }
    return known | {key: expression for key, expression in found.items() if expression}


def _fail(trials: Trials, trouble: Reply | Rejection) -> Probe:
    question = trials.begin(*[trouble] * 4)
    trials.provider.wait_for(lambda: trials.calls_for(question) or question.over, trials.patience)
    question.wait(lambda: fields.says_error(question.frames), _QUIET_SECONDS)
    question.reader.leave()
    return question
