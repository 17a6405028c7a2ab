"""Whole turns that end badly, for a conversation to carry on from."""

from turnspec.harness._acts.asking import ask, ask_until_the_tool_runs, offer_tool, press_stop
from turnspec.harness._stage import Stage
from turnspec.replay import CallTool, Rejection, Say, Think

_QUESTION = "Pick a city."


def turned_away(stage: Stage) -> None:
    stage.model.will_be_turned_away(Rejection(400))
    ask(stage, _QUESTION)


def broken_answer(stage: Stage) -> None:
    stage.model.will_start_with(Think("The guidebook will know"))
    _break_off(stage, Say("Porto, on the"))


def broken_thinking(stage: Stage) -> None:
    stage.model.will_start_with(Think("The guidebook will"))
    _break_off(stage)


def broken_tool_call(stage: Stage) -> None:
    stage.model.will_start_with(Think("The guidebook will know"))
    _break_off(stage, stage.model.harmless_call())


def empty_answer(stage: Stage) -> None:
    stage.model.will()
    ask(stage, _QUESTION)


def unanswered_call(stage: Stage) -> None:
    offer_tool(stage, "locate")
    stage.model.will(CallTool("locate"))
    ask(stage, _QUESTION)


def stopped_answer(stage: Stage) -> None:
    stage.model.will(Say("Porto, on the Douro"))
    ask(stage, _QUESTION, pause="Porto,")
    press_stop(stage)


def stopped_tool(stage: Stage) -> None:
    stage.model.will(CallTool("wait"))
    ask_until_the_tool_runs(stage, _QUESTION)
    press_stop(stage)


def _break_off(stage: Stage, *parts: Say | CallTool) -> None:
    stage.model.will(*parts, fault="error")
    ask(stage, _QUESTION)
