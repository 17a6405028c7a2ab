"""Actions: the things that a scenario does, on any backend. Give one to `Scenario.do`.

A function beside them waits for, or fetches, what a check is about to judge.
"""

from turnspec.harness.actions.action import Action
from turnspec.harness.actions.asking import Ask, AskAndBeTold, SomeoneElseAsks
from turnspec.harness.actions.scripting import (
    ModelFinishes,
    WillAnswer,
    WillBreakOff,
    WillDecline,
    WillSay,
    WillThink,
    WillTurnAway,
)
from turnspec.harness.actions.tools import WillCall, WillUseTool
from turnspec.harness.actions.watching import ComeBack, Leave, PressStop, Reconnect

__all__ = [
    "Action",
    "Ask",
    "AskAndBeTold",
    "ComeBack",
    "Leave",
    "ModelFinishes",
    "PressStop",
    "Reconnect",
    "SomeoneElseAsks",
    "WillAnswer",
    "WillBreakOff",
    "WillCall",
    "WillDecline",
    "WillSay",
    "WillThink",
    "WillTurnAway",
    "WillUseTool",
]
