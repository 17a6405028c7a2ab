"""The model calls a tool that needs approval, and the reader decides."""

from contextlib import suppress

from turnspec.harness._scenario.beginning import begin_turn
from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.actions.action import Action, given, when
from turnspec.harness.actions.asking import await_quiet, follow_up, see_to_the_pause
from turnspec.harness.checks.approvals import approval_is_asked
from turnspec.harness.drivers.driver import RefusedRequest
from turnspec.harness.errors import CannotTell
from turnspec.harness.history.facts import GivenUp
from turnspec.protocol import Approval
from turnspec.replay import CallTool, Say

_ID = "call_0a1b2c3d4e5f60718293a4b5"


@given("the model will use a tool that needs approval")
@given("the model will use a tool that needs approval, {times:Times} at once")
@given("the model will use a tool that needs approval, and at once one that does not", beside_a_tool=True)
@given("the model will use a tool that needs approval, under the id that it gives every call", call_id=_ID)
@given("the model will use a tool that needs approval, {times:Times} at once under one id", call_id=_ID)
class WillNeedApproval(Action):
    times: int = 1
    beside_a_tool: bool = False
    call_id: str | None = None

    def perform(self, scenario: Scenario) -> None:
        scenario.need(*["tools"] * self.beside_a_tool, "approval")
        name, arguments = scenario.backend.call_that_needs_approval()
        scenario.model.known_results.setdefault(arguments, "")
        others = [scenario.model.harmless_call()] if self.beside_a_tool else []
        scenario.model.will(*[CallTool(name, arguments, self.call_id)] * self.times, *others)


@when("the reader allows the call")
@when('the reader allows the call and sees as far as "{seen:Text}"')
class Allow(Action):
    """Decides every call that the last turn held. With `seen`, the model then pauses after those words."""

    seen: str | None = None

    def perform(self, scenario: Scenario) -> None:
        _decide(scenario, (True,), self.seen)


@when("the reader denies the call")
@when("the reader denies the first call and allows the second", decisions=(False, True))
class Deny(Action):
    decisions: tuple[bool, ...] = (False,)

    def perform(self, scenario: Scenario) -> None:
        _decide(scenario, self.decisions)


@when("the same decision arrives again, from a tab that is out of date")
def allow_again(scenario: Scenario) -> None:
    """Sends the last decision again. The backend may refuse it, but must not run the tool again."""
    if not (scenario.conversation and (first := scenario.conversation[-1]).run.request.approvals):
        raise CannotTell("There is no decision to send again: the step before must make one.")
    await_quiet(scenario)
    scenario.model.will(Say("That is already settled."))
    script, approvals = scenario.model.script(first.script.prompt), first.run.request.approvals
    with suppress(RefusedRequest):
        again = begin_turn(scenario, script, scenario.conversation[:-1], prompt=None, approvals=approvals)
        # The store may rightly keep either answer.
        scenario.record(GivenUp(turn=first.number), GivenUp(turn=again.number))
        again.reader.wait(lambda: again.reader.view.ended, scenario.backend.patience)


def _decide(scenario: Scenario, decisions: tuple[bool, ...], seen: str | None = None) -> None:
    """Allows or denies each held call in order. The last decision also covers any calls that are left."""
    scenario.need("approval")
    held = scenario.readers_turn
    approval_is_asked(record := scenario.settled_turn(held))
    approvals = [
        Approval(call_id=call.call_id, approved=decisions[min(place, len(decisions) - 1)])
        for place, call in enumerate(record.calls_to_hold)
    ]
    pauses = [seen] if seen else []
    see_to_the_pause(follow_up(scenario, held.script.prompt, pauses, prompt=None, approvals=approvals))
