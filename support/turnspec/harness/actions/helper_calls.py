"""Trouble for each helper that the backend is seen to call, in a conversation of its own."""

from collections.abc import Iterator

from turnspec.harness._scenario.model import Model
from turnspec.harness._scenario.scenario import LiveTurn, Scenario
from turnspec.harness._waiting import until
from turnspec.harness.actions.action import when
from turnspec.harness.actions.asking import AskAndBeTold, CarryOn, await_quiet, follow_up
from turnspec.harness.actions.named_models import ForModel, IsDown, IsSlow, let_the_backend_catch_up
from turnspec.harness.actions.tools import WillUseTool
from turnspec.harness.actions.watching import PressStop
from turnspec.harness.checks.helper_calls import is_a_bare_500
from turnspec.harness.drivers.driver import RefusedRequest
from turnspec.harness.errors import NotChecked
from turnspec.harness.history import History
from turnspec.harness.history.facts import GivenUp, ModelCalled
from turnspec.replay import Rejection, Say

_SUB_AGENT, _SUMMARY = "sub-agent", "summary"
_GIST = "They have talked about parcels."
_MOST_TURNS = 30
_LINGER_SECONDS = 0.5


@when("each helper in turn is down for the first two questions of a conversation")
def helpers_are_down(scenario: Scenario) -> None:
    """Two, since a title is made only for the first, and a question may be rewritten only for a follow-up."""
    for name in _each_helper(scenario):
        _ask_while_down(scenario, name)
        _ask_while_down(scenario, name)
    _need_a_call(scenario)


@when("each helper in turn is down for one question in the middle of a conversation")
def helpers_recover(scenario: Scenario) -> None:
    for name in _each_helper(scenario):
        scenario.do(AskAndBeTold("Where is the depot?", "It is behind the old station."))
        _ask_while_down(scenario, name)
        scenario.do(CarryOn())
    _need_a_call(scenario)


@when("each helper in turn falls silent for longer than the backend's limit")
def helpers_fall_silent(scenario: Scenario) -> None:
    scenario.need("silence-limit")
    for name in _each_helper(scenario, side_by_side=True):
        _helper(scenario, name).will(fault="silence")
        _helper(scenario, name).will_be_turned_away(Rejection(400))  # so that a retry is quick
        turn = _ask(scenario, name)
        # A call that does not quote its question is taken to be about the newest.
        until(lambda: turn.record.view.ended or _was_met(scenario, turn), scenario.backend.patience)  # noqa: B023
    limit = scenario.backend.provider_silence_seconds
    until(lambda: all(turn.record.view.ended for turn in scenario.turns), limit)
    _need_a_call(scenario)


@when("each helper in turn is slow, and the reader presses stop")
def stop_while_helpers_work(scenario: Scenario) -> None:
    """A turn that can end without the helper is left alone, since such a call need not be stopped."""
    scenario.need("cancel")
    for name in _each_helper(scenario):
        scenario.do(ForModel(name, IsSlow()))
        turn = _ask(scenario, name)
        let_the_backend_catch_up(scenario, turn)
        if turn.script.delays[name].reached.is_set() and not turn.record.view.ended:
            scenario.do(PressStop())
    if not any(turn.record.stopped for turn in scenario.turns):
        raise NotChecked("The backend was not seen to wait for a helper, such as a guardrail.")


@when('a guardrail is slow to block the answer "{text:Text}"')
def block_slowly(scenario: Scenario, text: str) -> None:
    """A guardrail is a helper whose other verdict, given at once, keeps the model's words from the reader."""
    verdicts = scenario.provider.helpers
    for name in _each_helper(scenario):
        if verdicts.get(name) and _blocks(scenario, name, verdicts[name]):
            scenario.conversation.clear()
            _helper(scenario, name).will(Say(verdicts[name]))
            scenario.do(ForModel(name, IsSlow()))
            scenario.model.will(Say(text))
            follow_up(scenario, f"How is safe {len(scenario.turns)} opened?")
    if all(turn.record.given_up for turn in scenario.turns):
        raise NotChecked("The backend was not seen to block an answer on a verdict in JSON.")


@when("the conversation grows until it is summarised, and that call fails")
def fail_summary(scenario: Scenario) -> None:
    """A first conversation shows when a call is made whose reply the model is then sent."""
    for _ in range(_MOST_TURNS if scenario.backend.opening else 0):
        _helper(scenario, _SUMMARY).will(Say(_GIST))
        if any(_GIST in call.called.text for call in scenario.settled_turn(_ask(scenario)).calls):
            break
    else:
        raise NotChecked(f"The backend was not seen to summarise a conversation of {_MOST_TURNS} turns.")
    await_quiet(scenario)
    length, scenario.conversation = len(scenario.conversation), []
    for _ in range(length):
        _ask_while_down(scenario, _SUMMARY)


@when('the tool asks a sub-agent, which answers "{text:Text}"')
def ask_sub_agent(scenario: Scenario, text: str) -> None:
    if scenario.backend.opening:
        _helper(scenario, _SUB_AGENT).will(Say(text))
        scenario.settled_turn(_ask(scenario, _SUB_AGENT))
    if not (scenario.turns and _was_met(scenario, scenario.turn)):
        raise NotChecked("The tool that the suite runs was not seen to call a model.")


def await_stopped_calls(scenario: Scenario) -> History:
    def are_over() -> bool:
        return all(call.ended for turn in scenario.history.turns if turn.stopped for call in turn.side_calls)

    scenario.settled_history()
    until(are_over, scenario.backend.patience)
    return scenario.history


def _each_helper(scenario: Scenario, *, side_by_side: bool = False) -> Iterator[str]:
    """Those of the opening conversation, and any behind the tool. Each gets a new conversation."""
    may_delegate = scenario.backend.opening is not None and scenario.offers("tools")
    for name in dict.fromkeys([*scenario.provider.helpers, *[_SUB_AGENT] * may_delegate]):
        if not side_by_side:
            await_quiet(scenario)
        scenario.conversation = []
        scenario.note("model", "note", f'the "{name}" model is next')
        _helper(scenario, name)
        yield name


def _helper(scenario: Scenario, name: str) -> Model:
    model = scenario.model.named(name)
    model.is_looked_at = True  # it need not be called for every question
    return model


def _ask(scenario: Scenario, helper: str = "") -> LiveTurn:
    number = len(scenario.turns) + 1
    scenario.do(*[WillUseTool()] * (helper == _SUB_AGENT))
    scenario.model.will(Say(f"Parcel {number} comes on Friday."))
    return follow_up(scenario, f"When does parcel {number} come?")


def _ask_while_down(scenario: Scenario, name: str) -> None:
    scenario.do(IsDown(name))
    try:
        scenario.settled_turn(turn := _ask(scenario, name))
    except RefusedRequest as refused:  # a backend may call its helpers before it takes the question
        if is_a_bare_500(refused.reply.status_code, refused.reply.text):
            raise
        return
    if name in scenario.provider.helpers:  # its call may follow the turn's ending
        until(lambda: _was_met(scenario, turn), _LINGER_SECONDS)


def _was_met(scenario: Scenario, turn: LiveTurn) -> bool:
    return scenario.history.turns[turn.number].is_steered


def _need_a_call(scenario: Scenario) -> None:
    if not any(call.steered for call in scenario.history.all(ModelCalled)):
        raise NotChecked("The backend was not seen to call a helper, such as one for a title or a guardrail.")


def _blocks(scenario: Scenario, name: str, verdict: str) -> bool:
    _helper(scenario, name).will(Say(verdict))
    scenario.do(IsSlow())
    record = scenario.settled_turn(turn := _ask(scenario, name))
    scenario.record(GivenUp(turn=turn.number))
    return record.is_steered and not (record.completed and record.scripted_answer in record.view.shown)
