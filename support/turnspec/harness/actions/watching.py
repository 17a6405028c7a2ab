"""Readers come, go and stop, and the backend restarts under them."""

from turnspec.harness._scenario.scenario import SETTLE_SECONDS, Scenario
from turnspec.harness.actions.action import Action, when
from turnspec.harness.drivers.json_events import is_last
from turnspec.harness.history import History, Turn
from turnspec.harness.history.facts import FaultInjected, GivenUp, ResumedAfter, StopPressed


@when("the reader presses stop")
class PressStop(Action):
    def perform(self, scenario: Scenario) -> None:
        scenario.need("cancel")
        scenario.record(StopPressed(turn=scenario.turn.number))
        scenario.backend.driver().cancel(scenario.turn.run)


@when("the reader leaves")
class Leave(Action):
    def perform(self, scenario: Scenario) -> None:
        scenario.turn.reader.leave()


@when("the reader gives up on that answer")
class GiveUp(Action):
    def perform(self, scenario: Scenario) -> None:
        scenario.turn.reader.leave()
        scenario.record(GivenUp(turn=scenario.turn.number))


@when("the reader comes back")
class ComeBack(Action):
    def perform(self, scenario: Scenario) -> None:
        scenario.need("resume")
        scenario.turn.reader.join()


@when("the connection drops and comes back")
class Reconnect(ComeBack):
    pass


@when("{count:Number} more readers join")
class OthersJoin(Action):
    count: int

    def perform(self, scenario: Scenario) -> None:
        scenario.need("resume")
        scenario.note("reader", "note", f"{self.count} more readers join")
        for _ in range(self.count):
            scenario.add_reader(scenario.turn, "onlooker").join()


@when("the whole backend is killed and started again")
class Restart(Action):
    def perform(self, scenario: Scenario) -> None:
        scenario.need("restart")
        scenario.record(FaultInjected(label="every process is killed"))
        scenario.backend.restart()
        scenario.backend.driver()
        scenario.note("backend", "resume", "starts again")


def read_to_close(scenario: Scenario) -> None:
    scenario.settled_turn()
    scenario.turn.reader.read_to_close()


def read_all_to_close(scenario: Scenario) -> History:
    """Frames may follow a turn's ending."""
    scenario.settled_history_or_refusal()
    for reader in (reader for turn in scenario.turns for reader in turn.readers):
        reader.wait(lambda: False, SETTLE_SECONDS)
    return scenario.history


def await_keep_alive(scenario: Scenario) -> None:
    reader = scenario.turn.reader
    before = reader.view.keep_alives
    reader.expect(lambda: reader.view.keep_alives > before, "a sign of life")


def try_to_rejoin(scenario: Scenario) -> None:
    """The backend may have nothing to give, but must not leave the reader waiting."""
    scenario.need("resume")
    scenario.turn.reader.try_to_join()


def read_again(scenario: Scenario, *, needs: tuple[str, ...] = (), to_close: bool = False) -> Turn:
    """Reads the ended turn from its start on one unbroken connection, to its ending or until it is closed."""
    scenario.need(*needs)
    turn = scenario.settled_turn()
    (reader := scenario.add_reader(scenario.turn, "rereader")).join()
    (reader.read_to_close if to_close else reader.finish)()
    return turn


def resume_after_every_event(scenario: Scenario) -> Turn:
    turn = read_again(scenario, needs=("cursors",))
    number, reader = scenario.turn.number, scenario.turn.readers[-1]
    cursors = [each.frame.id for each in reader.view.frames if not is_last(each.frame)][:-1]
    for cursor in cursors:
        scenario.record(ResumedAfter(turn=number, cursor=cursor, frames=reader.frames_after(cursor)))
    scenario.note("reader", "resume", f"resumes after each of {len(cursors)} events")
    return turn
