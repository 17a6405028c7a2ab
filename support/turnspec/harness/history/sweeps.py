"""A sweep plays one conversation for each of its moments."""

from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history.facts import Fact


class Swept(Fact):
    """One moment of a sweep was played, in the conversation that holds its `turn`."""

    moment: str
    steps: tuple[str, ...]  # the sentences that play it alone
    skipped: str = ""  # why the turn never came to that moment
    broken: BrokenPromise | None = None  # by a step, once it had
