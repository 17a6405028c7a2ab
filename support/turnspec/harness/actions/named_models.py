"""Whatever is said of `the model` can be said of one that has a name, and any of them may be slow."""

from secrets import token_hex

from turnspec.harness._scenario.beginning import begin_turn
from turnspec.harness._scenario.probing import unjudged_scenario
from turnspec.harness._scenario.scenario import SETTLE_SECONDS, LiveTurn, Scenario
from turnspec.harness._waiting import until
from turnspec.harness.actions.action import Action, given
from turnspec.harness.blanks import KINDS
from turnspec.harness.history import History, Turn
from turnspec.harness.history.facts import ToolRan
from turnspec.replay import Rejection, Say

_MOST_ROUNDS = 10


class ForModel(Action):
    """Does to the model of this name what the action would do to the one that answers."""

    name: str
    action: Action

    def __str__(self) -> str:
        return str(self.action).replace("the model", f'the "{KINDS["Text"].write(self.name)}" model', 1)

    def perform(self, scenario: Scenario) -> None:
        usual, scenario.model = scenario.model, scenario.model.named(self.name)
        try:
            scenario.do(self.action)
        finally:
            scenario.model = usual


@given('the "{name:Text}" model is down')
class IsDown(Action):
    name: str

    def perform(self, scenario: Scenario) -> None:
        scenario.model.named(self.name).will_be_turned_away(Rejection(503, outage=True))


@given("the model is slow")
class IsSlow(Action):
    """For the next question, it answers only after the others have done all that they can."""

    def perform(self, scenario: Scenario) -> None:
        scenario.model.is_slow, scenario.outwait = True, _outwait


def let_the_backend_catch_up(scenario: Scenario, turn: LiveTurn) -> None:
    """Plays whole turns in other conversations, until one has gone by in which this turn got no further.

    Whatever this turn was free to do, it has then had the time for, however fast or busy the machine is.
    """

    def progress() -> tuple[int, int]:
        record = scenario.history.turns[turn.number]
        return len(record.view.events), len(record.calls) + len(record.side_calls)

    delays, patience = turn.script.delays.values(), scenario.backend.patience
    until(lambda: turn.record.view.ended or any(hold.reached.is_set() for hold in delays), patience)
    for _ in range(_MOST_ROUNDS):
        if turn.record.view.ended or not any(hold.reached.is_set() for hold in delays):
            return
        before, question = progress(), f"Are you there, {token_hex(4)}?"
        scenario.unrecorded.add(question)
        scenario.note("reader", "note", "lets someone else be answered in the meantime")
        with unjudged_scenario(scenario.backend, scenario.provider) as probe:
            probe.model.will(Say("I am."))
            other = begin_turn(probe, probe.model.script(question))
            # A backend that takes one turn at a time will not answer yet.
            other.reader.wait(lambda: other.record.view.ended, SETTLE_SECONDS)  # noqa: B023 - called at once
            scenario.record(*probe.history.all(ToolRan))
        scenario.provider.script(turn.script.prompt, [])  # so that it is the newest question again
        if progress() == before:
            return


def _outwait(scenario: Scenario, turn: LiveTurn) -> None:
    if waiting := [hold for hold in turn.script.delays.values() if not hold.released.is_set()]:
        let_the_backend_catch_up(scenario, turn)
        for hold in waiting:
            scenario.provider.release(hold)


def as_seen_by(scenario: Scenario, name: str, settled: object, *, is_called: bool) -> History | Turn:
    """What was settled, with that model's calls alone. If it `is_called`, that may be after the turn."""
    model = scenario.model.named(name)
    model.is_looked_at = True

    def seen() -> History:
        return scenario.history.of_model(model.name or "")

    if not isinstance(settled, Turn):
        return seen()
    number = settled.asked.turn or 0
    if is_called:
        until(lambda: any(call.ended for call in seen().turns[number].calls[-1:]), scenario.backend.patience)
    return seen().turns[number]
