"""A decision, a regenerate or an edit arrives for a conversation that has moved on."""

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.actions.action import when
from turnspec.harness.actions.second_thoughts import Edit, _replace
from turnspec.harness.discovery.probe import Probe
from turnspec.harness.drivers.driver import Run
from turnspec.harness.errors import CannotTell
from turnspec.harness.history.facts import READER, GivenUp
from turnspec.replay import Say


@when('one tab changes "{old:Text}" to "{new:Text}", and another regenerates the last answer')
def edit_and_regenerate(scenario: Scenario, old: str, new: str) -> None:
    """The regenerate follows as soon as the backend has the edit. The backend may refuse it."""
    scenario.need("regenerate")
    seen = [*scenario.conversation]
    scenario.do(Edit(old, new))
    if (last := seen[-1]).script.prompt == old:
        raise CannotTell("The other tab must regenerate a later answer than the one that is edited.")
    # It is no turn, since either tab's history may rightly go with it. So its cue is no turn's question.
    scenario.model.answer_aside(last.script.prompt[:-1], Say("That is out of date."))
    late = Run(
        request=last.run.request.model_copy(
            update={"run_id": None, "thread_id": last.run.thread_id, "replaces": last.run.run_id}
        ),
        earlier=last.run.earlier,
        replaced=last.run,
        thread_id=last.run.thread_id,
    )
    backend = scenario.backend
    probe = Probe(backend, backend.session_of(READER), late).finish(backend.patience)
    if probe.problem and probe.driver_failed:
        raise probe.problem
    if not probe.refusal:
        scenario.record(GivenUp(turn=scenario.turn.number))  # the edit's answer may have been stopped


@when('the reader sends "{new:Text}" in place of the decision')
def edit_decision(scenario: Scenario, new: str) -> None:
    scenario.need("contract", "edit")
    if not (decision := scenario.readers_turn).run.request.approvals:
        raise CannotTell("There is no decision to replace: the step before must make one.")
    _replace(scenario, decision, new, [])
