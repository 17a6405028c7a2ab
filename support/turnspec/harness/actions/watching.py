"""Readers come, go and stop, and the backend restarts under them."""

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.actions.action import Action
from turnspec.harness.history.facts import FaultInjected, GivenUp, ResumedAfter, StopPressed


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
    """Rejoins the turn. The backend may have nothing to give, but must not leave the reader waiting."""

    sentence = "the reader who comes back is not left waiting"

    def perform(self, scenario: Scenario) -> None:
        scenario.need("resume")
        scenario.turn.reader.try_to_join()


class ReadAgain(Action):
    """Reads the ended turn from its start, on one unbroken connection, for a check to compare with."""

    sentence = "the turn is read again"
    to_close: bool = False  # past its ending, until the backend closes the stream

    def perform(self, scenario: Scenario) -> None:
        scenario.settled_turn()
        (reader := scenario.add_reader(scenario.turn, "rereader")).join()
        (reader.read_to_close if self.to_close else reader.finish)()


class ResumeAfterEveryEvent(Action):
    sentence = "the turn is resumed after each of its events"

    def perform(self, scenario: Scenario) -> None:
        scenario.need("cursors")
        scenario.do(ReadAgain())
        number, reader = scenario.turn.number, scenario.turn.readers[-1]
        cursors = [each.frame.id for each in reader.view.frames[:-1]]
        for cursor in cursors:
            scenario.record(ResumedAfter(turn=number, cursor=cursor, frames=reader.frames_after(cursor)))
        scenario.note("reader", "resume", f"resumes after each of {len(cursors)} events")
