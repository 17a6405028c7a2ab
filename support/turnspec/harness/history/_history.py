"""A scenario's facts, in the order in which they were learnt.

Facts are only ever added. Each turn's views are kept up as they arrive, so that reading one costs nothing.
"""

import threading
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple, TypeVar

from turnspec.harness.capabilities import why_not
from turnspec.harness.errors import CannotTell, NotChecked
from turnspec.harness.history._turn import Turn
from turnspec.harness.history.facts import Asked, Fact, Line, ModelCalled, ModelEnded, ToolRan

_Kind = TypeVar("_Kind", bound=Fact)


class Opening(NamedTuple):
    """The backend's call to the model for a first question, as it was seen before the run.

    Whatever it holds besides the question, such as a system prompt or examples, the backend adds to every
    call.
    """

    question: str = ""
    api: str = ""
    instructions: str = ""
    sent: tuple[Line, ...] = ()
    tools: tuple[str, ...] = ()


class History:
    """`claims` are the backend's capabilities. `said_elsewhere` are the lines of earlier scenarios."""

    def __init__(
        self, claims: Collection[str], opening: Opening | None = None, said_elsewhere: Collection[str] = ()
    ) -> None:
        self.claims, self.opening, self.said_elsewhere = claims, opening or Opening(), said_elsewhere
        self.facts: list[Fact] = []
        self.turns: list[Turn] = []
        self.changed = threading.Condition()

    @property
    def turn(self) -> Turn:
        if not self.turns:
            raise CannotTell("This step is about a turn, and no question has been asked yet.")
        return self.turns[-1]

    def add(self, *facts: Fact) -> None:
        with self.changed:
            for fact in facts:
                self.facts.append(fact)
                if isinstance(fact, Asked):
                    self.turns.append(Turn(self, fact))
                elif fact.turn is not None:
                    self.turns[fact.turn].take(fact)
                elif isinstance(fact, ModelCalled | ModelEnded) and fact.about is not None:
                    self.turns[fact.about].take(fact)
            self.changed.notify_all()

    def of_model(self, name: str) -> "History":
        """A copy in which the model of this name is the only one, and its calls are its turns' own."""
        copy = History(self.claims, self.opening, self.said_elsewhere)
        own = {call.call for call in self.all(ModelCalled) if name in call.names}
        for fact in [*self.facts]:
            if not isinstance(fact, ModelCalled | ModelEnded):
                copy.add(fact)
            elif fact.call in own and isinstance(fact, ModelCalled):
                copy.add(replace(fact, turn=fact.about, is_helper=False))
            elif fact.call in own:
                copy.add(replace(fact, turn=fact.about))
        return copy

    def all(self, kind: type[_Kind]) -> list[_Kind]:
        return [fact for fact in self.facts if isinstance(fact, kind)]

    def tool_runs(self, stage: str = "started") -> list[ToolRan]:
        return [fact for fact in self.all(ToolRan) if fact.stage == stage]

    def has(self, *kinds: type[Fact]) -> bool:
        return any(isinstance(fact, kinds) for fact in self.facts)

    def latest(self, kind: type[_Kind], name: str) -> _Kind:
        """The last fact of this kind. The error for a missing one calls it `name`."""
        if not (found := self.all(kind)):
            raise CannotTell(f"There is no {name} for this step to look at: an earlier step must make one.")
        return found[-1]

    def need(self, capability: str) -> None:
        if capability not in self.claims:
            raise NotChecked(why_not(capability))
