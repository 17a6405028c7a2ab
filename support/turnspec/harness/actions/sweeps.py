"""One disturbance at every moment of a long turn, each moment in a conversation of its own.

A case is ordinary actions, so it can be printed as a plain scenario. They come in phases, and every case is
brought through one phase before any begins the next. That is how one kill serves them all.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from turnspec.harness._scenario.probing import await_recovery
from turnspec.harness._scenario.scenario import LiveTurn, Scenario
from turnspec.harness.actions import pauses
from turnspec.harness.actions.action import Action, when
from turnspec.harness.actions.approval import Allow, WillNeedApproval
from turnspec.harness.actions.asking import need_control_of_history
from turnspec.harness.actions.pauses import AwaitEnding, AwaitPause, GoOn, Send, WillBeSent, WillPause
from turnspec.harness.actions.scripting import WillAnswer, WillSay, WillThink
from turnspec.harness.actions.tools import ToolFinishes, WillUseSlowTool, WillUseTool
from turnspec.harness.actions.watching import Leave, PressStop, Reconnect, Restart
from turnspec.harness.drivers.openai.chat import OpenAiChatDriver
from turnspec.harness.errors import BrokenPromise, NotChecked
from turnspec.harness.filler import PLACES, answer_about, numbered_words, question_about
from turnspec.harness.history.sweeps import Swept

Phases = list[list[Action]]
# What the model thinks and says in each of its replies. The first two end in tool calls.
REPLIES = (
    ("The guidebook has a page on {}", "Let me look up {} first."),
    ("The atlas should agree about {}", "Now I will check {} on the map."),
    ("That settles where {} is", answer_about("{}")),
)
_FIRST, _SECOND, _LAST = range(3)
_AT_ONCE = 2  # conversations, on a backend that does not claim to serve crowds
_SCENE = 5  # the phases before the disturbance
_ENDINGS = ("<", "[", "`", "\n#")  # a filter for tags, citations or Markdown holds these back
_WORDS_TO_NOTICE_IN = 80  # some servers learn that a reader has left only when a write fails
_WORDS_TO_POLL_IN = 45  # over a second, since some look for a stop in their database on a timer


class Moment(NamedTuple):
    name: str
    reply: int | None = _LAST  # None for the earliest that the backend can have
    part: str = ""  # "thinking", "words", "all words", "call", "tool" or "ending". Nothing for its start.
    needs: str = ""

    @property
    def is_over(self) -> bool:
        return self.part == "ending"


MOMENTS = (
    Moment("before the model's first word", None),
    Moment("in the thinking before a tool", _FIRST, "thinking", "tools"),
    Moment("in the words before a tool", _FIRST, "words", "tools"),
    Moment("between the words and the calls", _FIRST, "all words", "tools"),
    Moment("in a tool call", _FIRST, "call", "tools"),
    Moment("after the first results", _SECOND, "", "tools"),
    Moment("while a tool runs", _SECOND, "tool", "served-tools"),
    Moment("after the last results", _LAST, "", "tools"),
    Moment("in the last thinking", _LAST, "thinking"),
    Moment("in the answer", _LAST, "words"),
    Moment("after the last word", _LAST, "all words"),
    Moment("after an approval", _LAST, "", "approval"),
    Moment("while a call waits for approval", _SECOND, "ending", "approval"),
    Moment("the instant after the ending", _LAST, "ending"),
)


@dataclass
class _Case:
    name: str
    phases: Phases
    turns: list[LiveTurn] = field(default_factory=list)
    failure: BrokenPromise | None = None
    skipped: str = ""


def _replies(moment: Moment, place: str, claims: Collection[str], tail: str = "") -> Phases:
    """The actions that script each reply. Those that the backend cannot have are empty."""
    calls: list[Action | None] = [WillUseTool(2), WillUseTool()] if "tools" in claims else [None, None]
    if moment.needs in {"approval", "served-tools"}:
        calls[_SECOND] = WillNeedApproval() if moment.needs == "approval" else WillUseSlowTool()
    *before, (thought, answer) = ((thought.format(place), words.format(place)) for thought, words in REPLIES)
    steps = zip(before, calls, strict=True)
    return [
        *([WillThink(thinking), WillSay(words), call] if call else [] for (thinking, words), call in steps),
        [WillThink(thought), WillAnswer(answer + tail)],
    ]


def _reply_and_words(moment: Moment, place: str, replies: Phases) -> tuple[int, str]:
    """Which reply the moment is in, and the last words of that one before it."""
    reply = next(at for at, each in enumerate(replies) if each) if moment.reply is None else moment.reply
    thought, words = (text.format(place) for text in REPLIES[reply])
    half = " ".join((thought if moment.part == "thinking" else words).split()[:2])
    return reply, {"": "", "thinking": half, "words": half}.get(moment.part, words)


def _scene(moment: Moment, place: str, replies: Phases, earlier: Sequence[Action] = ()) -> Phases:
    """Brings the turn to its pause. One that is about to end pauses after its last words."""
    ask = Send(question_about(place))
    if moment.needs != "approval":
        first, later = [*replies[_FIRST], *replies[_SECOND], *replies[_LAST], ask], []
    else:
        first = [*replies[_FIRST], *replies[_SECOND], ask]
        later = [] if moment.is_over else [AwaitEnding(), *replies[_LAST], Allow()]
    return [[*earlier], [AwaitEnding(to_close=True)] if earlier else [], first, later, [AwaitPause()]]


def _paused(
    moment: Moment, place: str, claims: Collection[str], earlier: Sequence[Action] = (), tail: str = ""
) -> Phases:
    replies = _replies(moment, place, claims, tail)
    reply, words = _reply_and_words(moment, place, replies)
    replies[reply][:0] = [] if moment.part == "tool" else [WillPause(words)]
    replies[_LAST] += [WillBeSent("slowly")] if tail else []
    return _scene(moment, place, replies, earlier)


def _at(moment: Moment, *disturbance: Action) -> list[Action]:
    return [*([GoOn(), AwaitEnding()] if moment.is_over else []), *disturbance]


def _tool_ends(moment: Moment) -> list[Action]:
    return [ToolFinishes()] if moment.part == "tool" else []


def _follow_up(place: str, *, lasting: bool = False) -> list[Action]:
    tail, pace = (f" {numbered_words(_WORDS_TO_POLL_IN)}", [WillBeSent("slowly")]) if lasting else ("", [])
    return [WillAnswer(f"It takes a day to reach {place}{tail}"), *pace, Send(f"How far is {place}?")]


def _stop(moment: Moment, place: str, claims: Collection[str]) -> Phases:
    stop = _at(moment, pauses.PressStopLate() if moment.is_over else PressStop())
    # With no call open, only the next question shows whether anything went on, or the stop lingers.
    asks_again = moment.is_over or moment.part == "tool"
    again = _follow_up(place, lasting=moment.name == MOMENTS[-1].name)
    then = [AwaitEnding(to_close=True), *_tool_ends(moment), *again] if asks_again else []
    return [*_paused(moment, place, claims), stop, then]


def _leave(moment: Moment, place: str, claims: Collection[str]) -> Phases:
    may_hang_up = "background" not in claims and not moment.is_over
    if may_hang_up and moment.part == "all words" and moment.reply == _LAST:
        return []  # there is nothing left to save by closing the call
    tail = f" {numbered_words(_WORDS_TO_NOTICE_IN)}" if may_hang_up else ""
    return [*_paused(moment, place, claims, tail=tail), _at(moment, Leave()), _tool_ends(moment)]


def _drop(moment: Moment, place: str, claims: Collection[str]) -> Phases:
    if moment.is_over:
        return []  # the reader has all of it
    return [*_paused(moment, place, claims), [Reconnect()], _tool_ends(moment)]


def _ask_again(moment: Moment, place: str, claims: Collection[str]) -> Phases:
    """The second answer is the last to end, so a backend that saves whole conversations loses the first."""
    # With no store to read, a loss shows as a hole in what the model is sent. So a turn goes on either side.
    by_history = "history" in claims and "store" not in claims
    earlier = [WillAnswer(f"Many people like {place}"), Send(f"Who likes {place}?")] * by_history
    second = [WillPause(), WillAnswer(f"Spring suits {place} best")]
    ask = _at(moment, *second, pauses.SendMeanwhile(f"When should I see {place}?"))
    then: Phases = [[pauses.AwaitUptake()], [GoOn(), *_tool_ends(moment)], [pauses.AwaitEarlierEndings()]]
    last: Phases = [[GoOn()], [AwaitEnding(to_close=True), *_follow_up(place)]] if by_history else []
    return [*_paused(moment, place, claims, earlier), ask, *then, *last]


def _kill(moment: Moment, place: str, claims: Collection[str]) -> Phases:
    if "crowds" not in claims and moment.name not in {"in the answer", MOMENTS[-1].name}:
        return []  # or it would take a restart for every few
    return [*_paused(moment, place, claims), _at(moment), [Restart()]]


class Disturbance(NamedTuple):
    phases: Callable[[Moment, str, Collection[str]], Phases]
    needs: tuple[str, ...] = ()


DISTURBANCES: Mapping[str, Disturbance] = {
    "the reader presses stop": Disturbance(_stop, ("cancel",)),
    "the reader leaves": Disturbance(_leave),
    "the connection drops and comes back": Disturbance(_drop, ("resume",)),
    "the reader asks another question": Disturbance(_ask_again),
    "the whole backend is killed": Disturbance(_kill, ("restart", "store")),
}


@when("{disturbance}, at each moment of a long turn", disturbance=tuple(DISTURBANCES))
class Disturb(Action):
    disturbance: str

    def perform(self, scenario: Scenario) -> None:
        (phases, needs), claims = DISTURBANCES[self.disturbance], scenario.backend.claims
        scenario.need(*needs)
        if phases is _ask_again:
            need_control_of_history(scenario)
        moments = [(moment, place) for moment, place in _moments(claims) if moment.part != "call"]
        _play(scenario, [_Case(moment.name, phases(moment, place, claims)) for moment, place in moments])


@when("the model is to {trouble}, at each moment of a long turn", trouble=pauses.BREAKS)
class BreakOff(Action):
    """Every call that will fail is open before the first does, or a circuit breaker would keep it out."""

    trouble: str

    def perform(self, scenario: Scenario) -> None:
        claims = scenario.backend.claims
        moments = [
            (moment, place) for moment, place in _moments(claims) if moment.part not in {"tool", "ending"}
        ]
        _play(
            scenario, [_Case(moment.name, self._phases(moment, place, claims)) for moment, place in moments]
        )

    def _phases(self, moment: Moment, place: str, claims: Collection[str]) -> Phases:
        replies = _replies(moment, place, claims)
        reply, words = _reply_and_words(moment, place, replies)
        said = {"": [], "thinking": [WillThink(words)]}.get(moment.part, [replies[reply][0], WillSay(words)])
        failure = pauses.WillFail(self.trouble, 2 if moment.part == "call" else 0)
        broken = [WillPause(words), *said, failure, WillAnswer("That was another try.")]
        return _scene(moment, place, [*replies[:reply], broken, *[[]] * (_LAST - reply)])


@when("a long turn is sent in each way that its API allows")
class Deliver(Action):
    def perform(self, scenario: Scenario) -> None:
        ways: list[tuple[str, str, str | None]] = [
            (how, "", None) for how in pauses.DELIVERIES if how != "slowly"
        ]
        ways += [("a character at a time", f" {ending}", None) for ending in _ENDINGS]
        if isinstance(scenario.backend.driver(), OpenAiChatDriver):  # the one protocol with a place for it
            ways += [("a character at a time", tail, "STOP") for tail in ("", " STO")]
        cases = []
        for (how, tail, stop), place in zip(ways, PLACES, strict=False):
            replies = filter(None, _replies(MOMENTS[0], place, scenario.backend.claims, tail))
            script = [action for reply in replies for action in (*reply, WillBeSent(how))]
            name = (
                f"sent {how}" + f", ending in {tail[1:]!r}" * bool(tail) + ", with a stop string" * bool(stop)
            )
            cases.append(
                _Case(name, [[WillPause(), *script, Send(question_about(place), stop)], [AwaitPause()]])
            )
        _play(scenario, cases)


def _moments(claims: Collection[str]) -> Iterator[tuple[Moment, str]]:
    return zip((each for each in MOMENTS if not each.needs or each.needs in claims), PLACES, strict=False)


def _play(scenario: Scenario, cases: list[_Case]) -> None:
    cases = [case for case in cases if case.phases]
    size = len(cases) if scenario.offers("crowds") else _AT_ONCE
    for start in range(0, len(cases), size):
        if start:
            pauses.come_to_rest(scenario)
            await_recovery(scenario)
        batch = cases[start : start + size]
        for phase, steps in enumerate(zip_longest(*(case.phases for case in batch), fillvalue=None)):
            if steps[-1] == [Restart()]:
                scenario.do(Restart())
                continue
            for case, actions in zip(batch, steps, strict=True):
                _advance(scenario, case, actions or (), sets_the_scene=phase < _SCENE)
    for case in cases:
        sentences = tuple(str(action) for actions in case.phases for action in actions)
        turn = case.turns[0].number if case.turns else None
        scenario.record(
            Swept(turn=turn, moment=case.name, steps=sentences, skipped=case.skipped, broken=case.failure)
        )


def _advance(scenario: Scenario, case: _Case, actions: Sequence[Action], *, sets_the_scene: bool) -> None:
    """What goes wrong before the disturbance is for other promises to blame."""
    scenario.conversation, scenario.current = case.turns, case.turns[-1] if case.turns else scenario.current
    try:
        scenario.do(*() if case.skipped or case.failure else actions)
    except (NotChecked, BrokenPromise) as error:
        if isinstance(error, BrokenPromise) and not sets_the_scene:
            case.failure = error
        else:
            case.skipped = str(error).partition("\n")[0]
