"""Readers come, go and stop, and the backend restarts under them."""

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.actions._action import Action
from turnspec.harness.history import FaultInjected, GivenUp, StopPressed


class PressStop(Action):
    sentence = "the reader presses stop"

    def perform(self, scenario: Scenario) -> None:
        scenario.need("cancel")
        scenario.record(StopPressed(turn=scenario.turn.number))
        scenario.backend.driver().cancel(scenario.turn.run)


class Leave(Action):
    sentence = "the reader leaves"

    def perform(self, scenario: Scenario) -> None:
        scenario.turn.reader.leave()


class GiveUp(Action):
    sentence = "the reader gives up on that answer"

    def perform(self, scenario: Scenario) -> None:
        scenario.turn.reader.leave()
        scenario.record(GivenUp(turn=scenario.turn.number))


class ComeBack(Action):
    sentence = "the reader comes back"

    def perform(self, scenario: Scenario) -> None:
        scenario.need("resume")
        scenario.turn.reader.join()


class Reconnect(ComeBack):
    sentence = "the connection drops and comes back"


class OthersJoin(Action):
    sentence = "{count} more readers join"
    count: int

    def perform(self, scenario: Scenario) -> None:
        scenario.need("resume")
        scenario.note("reader", "note", f"{self.count} more readers join")
        for _ in range(self.count):
            scenario.add_reader(scenario.turn, "onlooker").join()


class Restart(Action):
    sentence = "the whole backend is killed and started again"

    def perform(self, scenario: Scenario) -> None:
        scenario.need("restart")
        scenario.record(FaultInjected(label="every process is killed"))
        scenario.backend.restart()
        scenario.backend.driver()
        scenario.note("backend", "resume", "starts again")


class ReadToClose(Action):
    sentence = "the stream is closed"

    def perform(self, scenario: Scenario) -> None:
        scenario.settled_turn()
        scenario.turn.reader.read_to_close()


class AwaitSignOfLife(Action):
    sentence = "the reader gets a sign of life"

    def perform(self, scenario: Scenario) -> None:
        reader = scenario.turn.reader
        before = reader.view.keep_alives
        reader.expect(lambda: reader.view.keep_alives > before, "a sign of life")


class TryToComeBack(Action):
    """The backend may have nothing to give. It may not leave the reader waiting."""

    sentence = "the reader who comes back is not left waiting"

    def perform(self, scenario: Scenario) -> None:
        scenario.need("resume")
        scenario.turn.reader.try_to_join()
