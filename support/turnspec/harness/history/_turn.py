"""One question, with everything that came of it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from turnspec.common.via import leads_the_way
from turnspec.harness.errors import BrokenPromise, CannotTell
from turnspec.harness.history._view import View
from turnspec.harness.history.facts import (
    Asked,
    Connected,
    Fact,
    FrameReceived,
    GivenUp,
    KeptAlive,
    Line,
    ModelCalled,
    ModelEnded,
    StopPressed,
    StoreRead,
    StreamClosed,
)
from turnspec.protocol import (
    ApprovalRequest,
    FunctionCall,
    FunctionCallOutput,
    Message,
    OutputItem,
    Reasoning,
    Response,
)

if TYPE_CHECKING:
    from turnspec.harness.history._history import History


@dataclass(slots=True)
class Call:
    """One call to the model. `how` it ended is None while it is open."""

    called: ModelCalled
    ended: ModelEnded | None = None

    @property
    def how(self) -> str | None:
        return self.ended.how if self.ended else None


class Turn:
    """Checks of your own may use the members that docs/public-names.txt lists."""

    def __init__(self, history: "History", asked: Asked) -> None:
        self.history, self.asked = history, asked
        self.calls: list[Call] = []
        self.side_calls: list[Call] = []
        self.views: list[View] = []  # a reader who starts over has one for each time
        self.stored: StoreRead | None = None
        self.stopped = self.given_up = False
        self._latest = {0: View(asked.run_id)}  # by reader

    @property
    def view(self) -> View:
        """The turn as the reader who asked has it."""
        return self._latest[0]

    @property
    def response(self) -> Response:
        return ending_in(self.view)

    @property
    def earlier(self) -> list["Turn"]:
        return [self.history.turns[number] for number in self.asked.follows]

    @property
    def scripted_answer(self) -> str:
        return "".join(line.text for line in self.asked.script if line.kind == "answer")

    @property
    def calls_to_hold(self) -> list[Line]:
        """Those with the arguments that are known to need approval, and any others that the backend held."""
        calls, known = self.calls_to_approval_tool, self.asked.approval_arguments
        response = self.view.so_far() if calls else None
        held = {item.call_id for item in response.approval_requests} if response else set()
        return [call for call in calls if call.call_id in held or _is_same(call.text, known)]

    @property
    def calls_to_approval_tool(self) -> list[Line]:
        tool, calls = self.asked.approval_tool, (call for call in self.calls if call.how == "finished")
        return [line for line in self.calls_as_shown(calls) if line.name == tool]

    def calls_as_shown(self, calls: Iterable[Call]) -> list[Line]:
        """The model's tool calls, under the ids that the reader was shown.

        A call that the backend gave an id of its own is known by its arguments, or else by its place.
        """
        made = [line for call in calls for line in call.called.writes if line.kind == "call"]
        items = response.output_items if made and (response := self.view.so_far()) else ()
        left = {
            item.call_id: item
            for item in items
            if isinstance(item, FunctionCall | ApprovalRequest) and item.call_id not in self.asked.decisions
        }
        renamed = [place for place, line in enumerate(made) if left.pop(line.call_id, None) is None]
        for place in renamed:
            line = made[place]
            if named := [item for item in left.values() if item.name == line.name]:
                same = next((item for item in named if _is_same(item.arguments, line.text)), named[0])
                made[place] = line._replace(call_id=left.pop(same.call_id).call_id)
        return made

    @property
    def repeats_a_decision(self) -> bool:
        """Whether it allows or denies a call that an earlier turn has already decided."""
        before = self.history.turns[: self.asked.turn]
        return any(self.asked.decisions.keys() & turn.asked.decisions.keys() for turn in before)

    @property
    def is_steered(self) -> bool:
        """Whether a side call was scripted or failed. A guardrail may then have replaced the answer."""
        return any(call.called.steered for call in self.side_calls)

    @property
    def model_finished(self) -> bool:
        return bool(self.calls) and self.calls[-1].how in {"finished", "cut short", "declined"}

    @property
    def completed(self) -> bool:
        return self.view.ended and self.response.status == "completed"

    def view_of(self, reader: int) -> View:
        return self._latest[reader]

    def take(self, fact: Fact) -> None:
        if isinstance(fact, Connected) and fact.starts_over:
            self._latest[fact.reader] = View(self.asked.run_id, fact.role)
            self.views.append(self._latest[fact.reader])
        if isinstance(fact, FrameReceived | Connected | StreamClosed | KeptAlive):
            self._latest[fact.reader].take(fact)
        elif isinstance(fact, ModelCalled):
            (self.side_calls if fact.turn is None else self.calls).append(Call(fact))
        elif isinstance(fact, ModelEnded):
            calls = self.side_calls if fact.turn is None else self.calls
            next(call for call in reversed(calls) if call.called.call == fact.call).ended = fact
        elif isinstance(fact, StoreRead):
            self.stored = fact
        self.stopped |= isinstance(fact, StopPressed)
        self.given_up |= isinstance(fact, GivenUp)


def calls_of(turn: Turn) -> list[ModelCalled]:
    """The turn's calls to the model. There must have been at least one."""
    if not turn.calls:
        raise BrokenPromise(f'The model was never asked "{turn.asked.cue}".')
    return [call.called for call in turn.calls]


def _is_same(arguments: str, other: str) -> bool:
    try:
        return bool(json.loads(arguments) == json.loads(other))
    except ValueError:
        return False


def ending_in(view: View) -> Response:
    if view.was_left:
        raise CannotTell(
            "This step is about how the turn ended, and its reader left. Have them come back first."
        )
    if not (view.ended and (response := view.so_far())):
        raise BrokenPromise("The reader never got an ending.", seen=view.shown)
    return response


def produced(response: Response) -> list[OutputItem]:
    """The response's items, without the reader's own words, which a backend may echo."""
    return [item for item in response.output_items if item.origin != "user" and not leads_the_way(item)]


def lines_of(response: Response) -> list[Line]:
    lines = []
    for item in produced(response):
        if isinstance(item, Message | Reasoning):
            lines.append(Line("answer" if isinstance(item, Message) else "thinking", item.content))
        elif isinstance(item, FunctionCall):
            lines.append(Line("call", item.arguments, item.call_id, item.name))
        elif isinstance(item, FunctionCallOutput):
            lines.append(Line("result", item.output, item.call_id))
    return lines
