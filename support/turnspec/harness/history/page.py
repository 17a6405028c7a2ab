"""What was on a product's page."""

from turnspec.harness.history.facts import Fact


class ToolWillGive(Fact):
    text: str


class LookedAway(Fact):
    """The turn's reader stops here, and the tab stays as it is. Later steps look at all of the page."""


class AllWasWell(Fact):
    words: str  # that were on the page at any stage of a turn that went well


class PageRead(Fact):
    words: str  # all that can be seen, with what is typed in its boxes
    questions: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()
    alerts: tuple[str, ...] = ()
    hosts: frozenset[str] = frozenset()  # that the browser has tried to reach since the reader began to watch


class SentOffline(PageRead):
    """The page, after a question was sent with no signal, and the signal came back."""

    question: str
    was_delivered: bool = False  # to the model
