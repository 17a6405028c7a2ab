"""Actions: the things that a scenario does, on any backend. Give one to `Scenario.do`.

A function beside them waits for, or fetches, what a check is about to judge.
"""

from turnspec.harness.actions.action import Action
from turnspec.harness.actions.approval import Allow, Deny, WillNeedApproval
from turnspec.harness.actions.asking import (
    AnswerSomeoneElse,
    Ask,
    AskAndBeTold,
    AskWithoutWaiting,
    CarryOn,
    ChooseModel,
    SomeoneElseAsks,
)
from turnspec.harness.actions.attachments import Attach
from turnspec.harness.actions.long_conversations import ShortTurns, TurnsWithMoreCalls
from turnspec.harness.actions.privacy import Delete, SignIn, Try
from turnspec.harness.actions.scripting import (
    TROUBLES,
    ModelFinishes,
    WillAnswer,
    WillAnswerNothing,
    WillBreakOff,
    WillBreakOffCall,
    WillDecline,
    WillSay,
    WillThink,
    WillTurnAway,
)
from turnspec.harness.actions.second_thoughts import Edit, Regenerate
from turnspec.harness.actions.switching import AwaitEndings, SwitchConversation
from turnspec.harness.actions.tools import (
    AskUntilToolRuns,
    OfferCallerTool,
    SendToolResult,
    ToolFinishes,
    WillBreakArguments,
    WillCall,
    WillUseSlowTool,
    WillUseTool,
)
from turnspec.harness.actions.watching import (
    ComeBack,
    GiveUp,
    Leave,
    OthersJoin,
    PressStop,
    Reconnect,
    Restart,
)

__all__ = [
    "TROUBLES",
    "Action",
    "Allow",
    "AnswerSomeoneElse",
    "Ask",
    "AskAndBeTold",
    "AskUntilToolRuns",
    "AskWithoutWaiting",
    "Attach",
    "AwaitEndings",
    "CarryOn",
    "ChooseModel",
    "ComeBack",
    "Delete",
    "Deny",
    "Edit",
    "GiveUp",
    "Leave",
    "ModelFinishes",
    "OfferCallerTool",
    "OthersJoin",
    "PressStop",
    "Reconnect",
    "Regenerate",
    "Restart",
    "SendToolResult",
    "ShortTurns",
    "SignIn",
    "SomeoneElseAsks",
    "SwitchConversation",
    "ToolFinishes",
    "Try",
    "TurnsWithMoreCalls",
    "WillAnswer",
    "WillAnswerNothing",
    "WillBreakArguments",
    "WillBreakOff",
    "WillBreakOffCall",
    "WillCall",
    "WillDecline",
    "WillNeedApproval",
    "WillSay",
    "WillThink",
    "WillTurnAway",
    "WillUseSlowTool",
    "WillUseTool",
]
