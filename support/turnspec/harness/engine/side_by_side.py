"""Plays scenarios side by side on one backend, since most of their time is spent waiting.

Only a clean pass counts. Any other scenario is left to be played alone, so none is blamed for its company.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any, NamedTuple

from turnspec.harness._scenario.beginning import begin_turn
from turnspec.harness._scenario.scenario import SETTLE_SECONDS, Choices, Scenario
from turnspec.harness._waiting import until
from turnspec.harness.backends.lane import MARK
from turnspec.harness.capabilities import KNOWN, why_not
from turnspec.harness.engine.engine import Engine
from turnspec.harness.engine.play import Step
from turnspec.harness.history import History
from turnspec.harness.history.facts import Crashed, ModelCalled, ModelEnded
from turnspec.harness.history.requests import Requested
from turnspec.harness.outcome import Outcome
from turnspec.providers import PromptPart
from turnspec.replay import Say

_LANES = 8
_FEWEST_WORTH_IT = 16
_MOST_ROUNDS = 3  # a crash, a quota or a circuit breaker ends a round
_LACKS = frozenset({None, *map(why_not, KNOWN)})
Progress = Callable[[int, int], None]  # given how many have been begun, and of how many


class Plan(NamedTuple):
    steps: Sequence[Step]
    choices: Choices


def play_side_by_side(
    engine: Engine, plans: Sequence[Plan], progress: Progress | None = None
) -> dict[int, Outcome]:
    """The outcomes that count, by their plans' places. The plans are begun in order."""
    target = engine.target
    # A driver of the project's own may keep things that two threads cannot share.
    is_ours = target and target.side_by_side and target.driver.__module__.startswith("turnspec.")
    # Tabs wait for the processor, and not for the backend. Requests to replicas must come in their order.
    is_of_use = target and is_ours and target.replicas == 1 and not target.is_a_page
    if not is_of_use or len(plans) < _FEWEST_WORTH_IT:
        return {}
    run = _Run(engine, plans if _serves_many_at_once(engine) else (), progress)
    for _ in range(_MOST_ROUNDS):
        if run.waiting and not engine.facts.problem:
            run.play_round()
    return run.outcomes


def _serves_many_at_once(engine: Engine) -> bool:
    """Whether the model can be held in every lane at once, with each call known by its mark."""
    meeting = threading.Barrier(_LANES)

    def meet(scenario: Scenario) -> None:
        scenario.model.will(Say("We are."))
        script = scenario.model.script("Are we all here?", [""])
        view, seconds = begin_turn(scenario, script).record.view, scenario.backend.patience / 2
        until(lambda: script.holds[0].reached.is_set() or view.closed, seconds)
        with suppress(threading.BrokenBarrierError):
            meeting.wait(seconds if script.holds[0].reached.is_set() else 0)
        scenario.settled_turn()

    trial = _Run(engine, [Plan([Step(meet)], Choices(has_aftermath=False))] * _LANES)
    trial.play_round()
    return not meeting.broken and len(trial.outcomes) == _LANES


class _Run:
    def __init__(self, engine: Engine, plans: Sequence[Plan], progress: Progress | None = None) -> None:
        self.waiting = deque(enumerate(plans))
        self._progress, self._total = progress, len(plans)
        self.outcomes: dict[int, Outcome] = {}
        self._engine = engine
        self._known_faults: set[str] = set()
        self._is_troubled = self._is_interrupted = False

    def play_round(self) -> None:
        self._is_troubled = False
        threads = [threading.Thread(target=self._work, daemon=True) for _ in range(_LANES)]
        try:
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
        finally:
            self._is_interrupted = any(thread.is_alive() for thread in threads)
            deadline = time.monotonic() + SETTLE_SECONDS  # for each to remove its conversations
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join(deadline - time.monotonic())
        if self._engine.backend.crash():  # one that had just passed may have caused it
            for place in [*self.outcomes][-_LANES:]:
                del self.outcomes[place]
        self._engine.recover(was_troubled=self._is_troubled)

    def _work(self) -> None:
        while not (self._is_troubled or self._is_interrupted):
            try:
                place, plan = self.waiting.popleft()
            except IndexError:
                return
            if self._progress:
                self._progress(place + 1, self._total)
            with suppress(Exception):  # if it is raised again when the scenario is alone, it is told then
                if outcome := self._play(plan):
                    self.outcomes[place] = outcome

    def _play(self, plan: Plan) -> Outcome | None:
        strays = self._stray_calls()
        with self._engine.lane(self._known_faults) as lane:
            play = lane.begin(plan.choices)
            try:
                play.run(takewhile(lambda _: not self._is_interrupted, plan.steps))
            finally:
                history, outcome = play.scenario.history, lane.conclude()
        self._is_troubled |= bool(lane.facts.problem) or history.has(Crashed) or _is_over_quota(history)
        is_clean = outcome.status in {"passed", "unsupported"} and not (
            outcome.failures or lane.facts.problem
        )
        is_whole = {step.note for step in outcome.steps} <= _LACKS
        if is_clean and is_whole and _was_undisturbed(history) and strays == self._stray_calls():
            for turn in outcome.evidence.turns:
                turn.response = _unmarked(turn.response)
                for frame in turn.frames:
                    frame.data = _unmarked(frame.data)
            return outcome
        return None

    def _stray_calls(self) -> int:
        """Those that bore no mark. Any scenario that was being played may have missed one."""
        provider = self._engine.provider
        calls = [*provider.calls, *provider.embeddings]
        prompts = (
            [part.text for part in call.conversation if isinstance(part, PromptPart)] for call in calls
        )
        return sum(not any(map(MARK.search, texts)) for texts in prompts)


def _was_undisturbed(history: History) -> bool:
    """Another's failure may have kept a question from the model, or another's words may have reached it."""
    has_reached = all(turn.calls or turn.stopped or turn.given_up for turn in history.turns)
    return has_reached and not any(MARK.search(call.text) for call in history.all(ModelCalled))


def _is_over_quota(history: History) -> bool:
    is_refused = any(each.reply.status == 429 for each in history.all(Requested))
    return is_refused and not any(end.failed for end in history.all(ModelEnded))


def _unmarked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unmarked(each) for key, each in value.items()}
    if isinstance(value, list):
        return [*map(_unmarked, value)]
    return MARK.sub("", value) if isinstance(value, str) else value
