"""The fact of a long quiet time."""

from turnspec.harness.history._facts import Fact


class Lull(Fact):
    """The suite kept a turn waiting from `since` until now, behind a proxy with this limit on silence."""

    since: float
    idle_limit: float
