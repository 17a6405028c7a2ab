"""A story as the harness's actions.

Any variations in any order make a story that a sound backend can get through: one that makes no sense where
it stands is left out. So whatever is taken out of a story, what remains can be played.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from turnspec.explorer.variations import CARRY_ON, VARIATIONS, Moment, Story, TurnPlan
from turnspec.harness import actions as do
from turnspec.harness.actions import (
    Action,
    approval,
    asking,
    attachments,
    long_conversations,
    pauses,
    privacy,
    scripting,
    second_thoughts,
    switching,
    tools,
    watching,
)
from turnspec.harness.actions.sweeps import REPLIES
from turnspec.harness.filler import PLACES, answer_about, question_about
from turnspec.harness.history.facts import OTHER_USER

_THOUGHT, _WORDS = REPLIES[0]
_AWKWARD = ', "très" 潮汐 🌊\n\ndata: <b>\\n</b>'
_LONG = " and the slow-moving river" * 80
_MODELS = {"choose Claude": "claude-sonnet-4.5", "choose GPT": "gpt-5-codex"}
_CALLERS_TOOL = "locate"
_CALLS: Mapping[str, Action] = {
    "use a tool": do.WillUseTool(),
    "use two tools at once": do.WillUseTool(2),
    "speak before a tool": do.WillUseTool(),
    "pause before a tool": do.WillUseTool(),
    "call an unknown tool": do.WillCall("teleport"),
    "garble a call": tools.WillBreakArguments(),
}
# A call that ends its turn, and the reader's reply to it, which begins the next.
_HANDOVERS: Mapping[str, tuple[Action, Action | None]] = {
    "leave a call undecided": (approval.WillNeedApproval(), None),
    "abandon a call": (do.WillCall(_CALLERS_TOOL), None),
    "allow a call": (approval.WillNeedApproval(), approval.Allow()),
    "deny a call": (approval.WillNeedApproval(), approval.Deny()),
    "hand a call over": (do.WillCall(_CALLERS_TOOL), tools.SendToolResult("By the harbour")),
}
_LENGTHENINGS = {
    "talk for long": long_conversations.ShortTurns(12),
    "use tools for long": long_conversations.TurnsWithMoreCalls(5),
}
_BETWEEN = "pause before the last reply"  # after any results, or else before the first word
_REGENERATE = ("regenerate", "regenerate midway")
_BROKEN_CALLS = {"break off in a call": "report an error", "run out in a call": "reach its token limit"}
_WORDLESS = {*_BROKEN_CALLS, "turn the call away", "say nothing"}
_DEEDS = {
    "have another user stop it": "stop the answer",
    "have another user open it": "open the conversation",
    "have another user carry on": "carry the conversation on",
    "have another user delete it": "delete the conversation",
}
_MIDWAY: Mapping[str, tuple[Action, ...]] = {
    "drop": (do.Reconnect(),),
    "be joined": (watching.OthersJoin(2),),
    "have another user stop it": (privacy.Try(OTHER_USER, "stop the answer"),),
}
# After one of these, nothing more can happen in the middle of the answer.
_LAST_MIDWAY: Mapping[str, tuple[Action, ...]] = {
    "stop": (do.PressStop(),),
    "stop while away": (do.Leave(), do.PressStop(), do.ComeBack()),
    "be away for the end": (do.Leave(), do.ModelFinishes(), do.ComeBack()),
}


class Playable(NamedTuple):
    actions: tuple[Action, ...]
    story: Story  # with only the variations that found a place


def actions_for(story: Story, claims: Collection[str], mark: str = "") -> Playable:
    """With a `mark`, no question is that of another story, so that several can be played at once."""
    builder = _ActionBuilder(claims, mark)
    plans = [builder.turn(plan, following) for plan, following in zip(story, (*story[1:], ()), strict=True)]
    signs_in = any(isinstance(action, privacy.Try) for action in builder.actions) and "reference" in claims
    return Playable((*[privacy.SignIn()] * signs_in, *builder.actions), tuple(plans))


@dataclass
class _Turn:
    plan: TurnPlan
    place: str
    used: set[str] = field(default_factory=set)
    pause: str | None = None  # the words after which the model waits

    def has(self, *names: str) -> str | None:
        """The first of these that it has, which then counts as used."""
        name = next((name for name in self.plan if name in names), None)
        self.used |= {name} if name else set()
        return name

    def at(self, moment: Moment) -> list[str]:
        return [name for name in self.plan if VARIATIONS[name].moment == moment]


class _ActionBuilder:
    def __init__(self, claims: Collection[str], mark: str) -> None:
        self.actions: list[Action] = []
        self._claims, self._mark = claims, mark
        self._places = (f"{name}{f' {lap}' * (lap > 1)}" for lap in count(1) for name in PLACES)
        self._questions: dict[int, list[str]] = defaultdict(list)  # by conversation
        self._here, self._other = 1, 2
        self._running: set[int] = set()  # the conversations whose last answer may not be over
        self._paused = self._failing = False  # the last answer
        self._model = ""

    def turn(self, plan: TurnPlan, following: TurnPlan) -> TurnPlan:
        if plan == (CARRY_ON,):
            self._add(self._plain(self._place()) if self._mark else asking.CarryOn())
            return plan
        turn = _Turn(plan, self._place())
        self._before(turn)
        question = self._question(turn)
        start = len(self.actions)
        waits = isinstance(question, do.Ask) and not {*plan} & {*_CALLS, *_HANDOVERS, "pause in the thinking"}
        waits = waits and bool(turn.has("wait for a tool"))
        wants_pause = bool(turn.at("midway") or turn.at("pause") or "regenerate midway" in following)
        question = self._script(turn, question, wants_pause=wants_pause)
        if waits and isinstance(question, do.Ask):
            question = tools.AskUntilToolRuns(question.prompt)
        elif turn.pause and isinstance(question, do.Ask):
            question = do.Ask(question.prompt, turn.pause)
        elif turn.pause and isinstance(question, second_thoughts.Regenerate | approval.Allow):
            question = type(question)(turn.pause)
        else:
            turn.pause = None
        self._add(question, *[pauses.AwaitPause()] * (_BETWEEN in turn.used))
        self._running.add(self._here)
        if self.actions[start:] == [
            do.WillAnswer(answer_about(turn.place)),
            do.Ask(question_about(turn.place)),
        ]:
            self.actions[start:] = [self._plain(turn.place)]
        self._paused = waits or bool(turn.pause) or _BETWEEN in turn.used
        for name in sorted(turn.at("midway"), key=lambda name: name not in {*_MIDWAY, "answer someone else"}):
            if self._paused and not (waits and name in _DEEDS):  # which would wait for the turn to end
                self._midway(turn, name)
        if waits:
            self._add(tools.ToolFinishes())
            self._paused = False
        self._after(turn)
        return tuple(name for name in plan if name in turn.used)

    def _add(self, *actions: Action) -> None:
        self.actions += actions

    def _place(self) -> str:
        return next(self._places) + self._mark

    def _plain(self, place: str) -> Action:
        self._running.discard(self._here)
        return do.AskAndBeTold(question_about(place), answer_about(place))

    def _settle(self) -> None:
        if self.actions[-1:] != [switching.AwaitEndings()]:
            self._add(switching.AwaitEndings())
        self._running, self._paused = set(), False

    def _before(self, turn: _Turn) -> None:
        if self._questions[self._here] and (
            name := turn.has("change conversation", "delete the conversation")
        ):
            if self._failing:  # or a circuit breaker might open under the next question
                self._settle()
            if name == "delete the conversation":
                self._settle()
                self._add(privacy.Delete())
                self._here = max(self._here, self._other) + 1
            else:
                self._here, self._other = self._other, self._here
            self._add(switching.SwitchConversation(self._here))
            self._paused = False
        if {"restart midway", "wait for a tool"} & {*turn.plan} and self._running:
            self._settle()
        if name := turn.has(*(name for name, model in _MODELS.items() if model != self._model)):
            self._model = _MODELS[name]
            self._add(asking.ChooseModel(self._model))

    def _question(self, turn: _Turn) -> Action:
        asked, prompt = self._questions[self._here], question_about(turn.place)
        if asked and turn.has(*_REGENERATE):
            if self._paused and "regenerate midway" not in turn.used:
                self._settle()
            return second_thoughts.Regenerate()
        prompt += _AWKWARD * bool(turn.has("use awkward words"))
        question: Action = do.Ask(prompt)
        if (known := [*filter(None, asked)]) and (
            name := turn.has("edit the last question", "edit the first question")
        ):
            old = known[-1 if name == "edit the last question" else 0]
            del asked[asked.index(old) :]
            if self._running:
                self._settle()
            question = second_thoughts.Edit(old, prompt)
        asked.append(prompt)
        if turn.has("attach an image"):
            self._add(attachments.Attach(f"{turn.place.lower()}.png"))
        return question

    def _script(self, turn: _Turn, question: Action, *, wants_pause: bool) -> Action:
        """Says what the model will do. Returns the action that sets off its last part."""
        ending = next(iter(turn.at("ending")), "")
        handover = turn.has(ending) if ending in _HANDOVERS else turn.has(*_HANDOVERS)
        self._failing = False
        if handover and _HANDOVERS[handover][0] != approval.WillNeedApproval():
            self._add(*{tools.OfferCallerTool(_CALLERS_TOOL)} - {*self.actions})
        if turn.has("fail once"):
            self._add(do.WillTurnAway(500))
        calls = [name for name in turn.plan if name in _CALLS] or [*turn.used & {"wait for a tool"}]
        is_heard = calls or handover or ending != "turn the call away"
        if is_heard and turn.has("think", "pause in the thinking"):
            self._add(do.WillThink(_THOUGHT.format(turn.place)))
            turn.pause = "The guidebook" if "pause in the thinking" in turn.plan else None
        for name in calls:
            if turn.has(name) in {"speak before a tool", "pause before a tool"}:
                self._add(do.WillSay(_WORDS.format(turn.place)))
                turn.pause = turn.pause or ("Let me" if name == "pause before a tool" else None)
            self._add(_CALLS.get(name, tools.WillUseSlowTool()))
        if handover:
            call, reply = _HANDOVERS[handover]
            self._add(call)
            if reply is None:
                return question
            self._add(question)
            question, turn.pause = reply, None
        if (
            ending not in _WORDLESS
            and not (turn.pause or turn.used & {"wait for a tool"})
            and turn.has(_BETWEEN)
        ):
            self._add(pauses.WillPause())
            wants_pause = False
        self._end(turn, turn.has(ending) or "")
        if wants_pause and ending not in _WORDLESS:
            turn.pause = turn.pause or f"{turn.place} lies"
        return question

    def _end(self, turn: _Turn, ending: str) -> None:
        answer = answer_about(turn.place)
        if ending not in _WORDLESS:
            answer += _AWKWARD * bool(turn.has("use awkward words")) + _LONG * bool(
                turn.has("write at length")
            )
        self._failing = bool(ending and VARIATIONS[ending].kind == "failures")
        if ending in _BROKEN_CALLS:  # once words have been shown, no backend should try again
            self._add(
                do.WillSay(f"One moment for {turn.place}. "),
                scripting.WillBreakOffCall(_BROKEN_CALLS[ending]),
            )
        elif ending in scripting.TROUBLES:
            self._add(do.WillBreakOff(answer, ending))
        elif ending == "turn the call away":
            self._add(do.WillTurnAway(400, every_call=True))
        elif ending == "say nothing":
            self._add(scripting.WillAnswerNothing())
        else:
            self._add(do.WillDecline(answer) if ending else do.WillAnswer(answer))

    def _midway(self, turn: _Turn, name: str) -> None:
        if name == "restart midway" and "be joined" in turn.used:  # no sentence brings those readers back
            return
        turn.has(name)
        if name in _MIDWAY:
            self._add(*_MIDWAY[name])
            return
        if name == "answer someone else":
            # Its words are always the same, so a second would be taken for a leak from the first.
            if asking.AnswerSomeoneElse() in self.actions or self._mark:
                turn.used.remove(name)
            else:
                self._add(asking.AnswerSomeoneElse())
            return
        self._paused = False
        if name == "restart midway":
            keeps_words = {"resume", "partial-answers"} <= {*self._claims}
            self._add(watching.Restart(), do.ComeBack() if keeps_words else watching.GiveUp())
        elif name in _LAST_MIDWAY:
            self._add(*_LAST_MIDWAY[name])
        else:
            place = self._place()
            self._questions[self._here].append(question_about(place))
            self._add(do.WillAnswer(answer_about(place)), asking.AskWithoutWaiting(question_about(place)))
            self._add(*[do.PressStop()] * (name == "ask meanwhile and stop"))

    def _after(self, turn: _Turn) -> None:
        for name in turn.at("after") if self.actions[-1] != watching.GiveUp() else ():
            turn.has(name)
            if name in _LENGTHENINGS:
                self._add(_LENGTHENINGS[name])
                self._questions[self._here].append("")  # only the harness knows their words
                self._paused = False
                continue
            self._settle()
            if name in _DEEDS:
                self._add(privacy.Try(OTHER_USER, _DEEDS[name]))
            elif name == "be joined late":
                self._add(watching.OthersJoin(2), switching.AwaitEndings())
            else:
                self._add(watching.Restart() if name == "restart" else do.PressStop())
