"""What the suite found when it went back to a scenario's conversations. `turn` is a conversation's last."""

from turnspec.harness.history.facts import Fact, Reopened


class LetGo(Fact):
    """The suite released every pause and every tool."""


class ReopenedAfterwards(Reopened):
    pass


class AskedOnceMore(Fact):
    """The suite asked its own question, of a backend that had no reason to refuse it."""

    answer: int | None = None  # the turn that came of it
    refusal: str = ""  # of the request that submits it


class LookedInList(Fact):
    """The reader's list of conversations, which is known to show an ordinary one."""

    is_listed: bool
