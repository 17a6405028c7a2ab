"""Stories, drawn by Hypothesis. They depend on the seed and the twists alone, never on what a backend did.

Each story uses only a few kinds of twist, and uses those often. With every kind in every story, two rare
things would seldom come together before a third undid them.
"""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import get_args

import hypothesis
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir
from platformdirs import user_cache_path

from turnspec._explorer.twists import CARRY_ON, SLOW_KINDS, TWISTS, Moment, Plot, Story

_BATCH = 30
_KINDS_IN_A_STORY = (2, 3, 3, 4, 4, 5, 6)
_TURNS_IN_A_STORY = (2, 2, 3, 3, 3, 4, 4, 5, 8)
_MOMENTS = get_args(Moment)


def stories(twists: Sequence[str], seed: int) -> Iterator[Story]:
    """Without end. Each finishes with an ordinary question, to show that the conversation can carry on."""
    set_hypothesis_home_dir(user_cache_path("turnspec") / "hypothesis")  # or its cache goes in the project
    strategy = _stories(twists)
    yield ((), (CARRY_ON,))
    for batch in count():
        yield from _drawn(strategy, f"{seed} {batch}")


def _drawn(strategy: st.SearchStrategy[Story], seed: str) -> tuple[Story, ...]:
    """Hypothesis's first example is the simplest, and later ones vary one another. Breadth finds more here.

    So a whole batch is one example, and only the second is used.
    """
    drawn: list[tuple[Story, ...]] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=2,
        phases=[hypothesis.Phase.generate],
        database=None,
        deadline=None,
        derandomize=False,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(st.tuples(*[strategy] * _BATCH))
    def draw(batch: tuple[Story, ...]) -> None:
        drawn.append(batch)

    draw()
    return drawn[-1]


def _stories(twists: Sequence[str]) -> st.SearchStrategy[Story]:
    by_kind: dict[str, list[str]] = {}
    for name in twists:
        by_kind.setdefault(TWISTS[name].kind, []).append(name)
    # One draw says both whether a turn has a twist of the kind, and which.
    perhaps = {
        kind: st.sampled_from([""] * len(names) * (3 if kind in SLOW_KINDS else 1) + names)
        for kind, names in by_kind.items()
    }

    @st.composite
    def story(draw: st.DrawFn) -> Story:
        left, how_many = [*by_kind], min(draw(st.sampled_from(_KINDS_IN_A_STORY)), len(by_kind))
        kinds = [left.pop(draw(st.sampled_from(range(len(left))))) for _ in range(how_many)]

        def plot() -> Plot:
            names = [draw(perhaps[kind]) for kind in kinds]
            return tuple(sorted(filter(None, names), key=lambda name: _MOMENTS.index(TWISTS[name].moment)))

        return (*(plot() for _ in range(draw(st.sampled_from(_TURNS_IN_A_STORY)))), (CARRY_ON,))

    return story()
