"""Whole turns that end badly, for a conversation to carry on from."""

from collections.abc import Callable, Mapping

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.actions.action import Action, given
from turnspec.harness.actions.asking import Ask
from turnspec.harness.actions.scripting import (
    WillAnswer,
    WillAnswerNothing,
    WillBreakOff,
    WillBreakOffCall,
    WillThink,
    WillTurnAway,
)
from turnspec.harness.actions.tools import AskUntilToolRuns, OfferCallerTool, WillCall, WillUseSlowTool
from turnspec.harness.actions.watching import PressStop

_ASK, _THINK = Ask("Pick a city."), WillThink("The guidebook will know")


def _in_the_thinking(scenario: Scenario) -> None:
    scenario.do(WillThink("The guidebook will"))
    scenario.model.will(fault="error")
    scenario.do(_ASK)


def _by(*actions: Action) -> Callable[[Scenario], None]:
    return lambda scenario: scenario.do(*actions)


_BAD_ENDINGS: Mapping[str, Callable[[Scenario], None]] = {
    "was turned away by the provider": _by(WillTurnAway(400), _ASK),
    "broke off in the answer": _by(_THINK, WillBreakOff("Porto, on the", "report an error"), _ASK),
    "broke off in the thinking": _in_the_thinking,
    "broke off in a tool call": _by(_THINK, WillBreakOffCall("report an error"), _ASK),
    "had an empty answer": _by(WillAnswerNothing(), _ASK),
    "left a tool call unanswered": _by(OfferCallerTool("locate"), WillCall("locate"), _ASK),
    "was stopped while a tool ran": _by(WillUseSlowTool(), AskUntilToolRuns(_ASK.prompt), PressStop()),
    "was stopped in the answer": _by(
        WillAnswer("Porto, on the Douro"), Ask(_ASK.prompt, "Porto,"), PressStop()
    ),
}


@given("the last turn {ending}", ending=tuple(_BAD_ENDINGS))
def end_badly(scenario: Scenario, ending: str) -> None:
    _BAD_ENDINGS[ending](scenario)
