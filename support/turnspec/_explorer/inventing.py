"""Stories, drawn by Hypothesis. They depend on the seed and the claims alone, never on what a backend did.

Each story uses only some of the twists, and uses those often. With every twist in every story, two rare
things would seldom come together before a third undid them. Drawing a story costs far less than playing it,
so several are drawn for each that is played: the one that brings together the most twists that have not met.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, count, pairwise, product
from math import sqrt
from typing import get_args

import hypothesis
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir
from platformdirs import user_cache_path

from turnspec._explorer.telling import tell
from turnspec._explorer.twists import CARRY_ON, COSTS, TWISTS, Moment, Plot, Story, twists_in

_BATCH, _CANDIDATES = 30, 3
_TWISTS_IN_A_STORY = (8, 3, 5, 12, 16, 24)
_TURNS_IN_A_STORY = (3, 2, 4, 5, 6, 8)
_TWISTS_IN_A_TURN = (2, 0, 1, 3, 3, 4, 4, 5, 6)
_MOMENTS = get_args(Moment)


def stories(twists: Sequence[str], claims: Collection[str], seed: int) -> Iterator[Story]:
    """Without end. Each finishes with an ordinary question, to show that the conversation can carry on."""
    set_hypothesis_home_dir(user_cache_path("turnspec") / "hypothesis")  # or its cache goes in the project
    strategy = _stories(twists)
    met: Counter[tuple[str, ...]] = Counter()

    def worth(story: Story) -> float:
        cost = len(story) + sum(COSTS.get(name, 0) for name in twists_in(story))
        return sum(0.3 ** met[meeting] for meeting in _meetings(story)) / sqrt(cost)

    yield ((), (CARRY_ON,))
    for batch in count():
        drawn = [tell(story, claims).story for story in _drawn(strategy, f"{seed} {batch}")]
        for start in range(0, len(drawn), _CANDIDATES):
            best = max(drawn[start : start + _CANDIDATES], key=worth)
            met.update(_meetings(best))
            yield best


def _meetings(story: Story) -> list[tuple[str, ...]]:
    """The twists that share a turn, and those of one turn with those of the next."""
    together = (("with", *pair) for plot in story for pair in combinations(plot, 2))
    in_a_row = (("then", *pair) for plots in pairwise(story[:-1]) for pair in product(*plots))
    return list(dict.fromkeys([*together, *in_a_row]))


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
    # A turn has only one ending, so each of the many endings comes up less than a twist that can share.
    any_twist = st.sampled_from(
        [name for name in twists for _ in range(1 + (TWISTS[name].moment != "ending"))]
    )
    sizes, lengths = st.sampled_from(_TWISTS_IN_A_STORY), st.sampled_from(_TURNS_IN_A_STORY)
    crowding = st.sampled_from(_TWISTS_IN_A_TURN)

    @st.composite
    def story(draw: st.DrawFn) -> Story:
        own = st.sampled_from([draw(any_twist) for _ in range(draw(sizes))])

        def plot() -> Plot:
            names = dict.fromkeys(draw(own) for _ in range(draw(crowding)))
            return tuple(sorted(names, key=lambda name: _MOMENTS.index(TWISTS[name].moment)))

        return (*(plot() for _ in range(draw(lengths))), (CARRY_ON,))

    return story()
