"""Stories, from outlines that Hypothesis draws. They depend on the seed and the claims alone.

An outline says which twists a story may use, and how many each turn has. With every twist in every story, two
rare things would seldom come together before a third undid them. Each place in the outline then goes to the
twist that has least often met its neighbours there, since playing a turn costs far more than choosing one.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, count, product
from typing import NamedTuple, get_args

import hypothesis
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir
from platformdirs import user_cache_path

from turnspec.explorer.telling import tell
from turnspec.explorer.twists import CARRY_ON, COSTS, TWISTS, Moment, Plot, Story

_BATCH = 20
_TWISTS_IN_A_STORY = (24, 5, 12, 36, 54, 54)
_TURNS_IN_A_STORY = (4, 2, 3, 5, 6, 8)
_TWISTS_IN_A_TURN = (3, 0, 1, 2, 4, 4, 5, 5, 6, 6)
_WORTH_OF_MEETING_AGAIN = 0.3
_TURNS_THAT_HALVE_ITS_WORTH = 12
_MOMENTS = get_args(Moment)
# The model's own ending never comes after one of these.
_CUTS_SHORT = {"stop", "stop while away", "ask meanwhile and stop", "restart midway"}

_Meeting = tuple[str, str, str]


class _Outline(NamedTuple):
    twists: list[str]  # of two that are worth the same, the earlier is chosen
    turns: list[int]  # the twists that each has room for


def stories(twists: Sequence[str], claims: Collection[str], seed: int) -> Iterator[Story]:
    """Without end. Each finishes with an ordinary question, to show that the conversation can carry on."""
    set_hypothesis_home_dir(user_cache_path("turnspec") / "hypothesis")  # or its cache goes in the project
    strategy, author = _outlines(twists), _Author(claims)
    yield ((), (CARRY_ON,))
    for batch in count():
        yield from map(author.story, _drawn(strategy, f"{seed} {batch}"))


class _Author:
    def __init__(self, claims: Collection[str]) -> None:
        self._claims = claims
        self._met: Counter[_Meeting] = Counter()
        self._uses: Counter[str] = Counter()

    def story(self, outline: _Outline) -> Story:
        story: Story = ()
        for room in outline.turns:
            plot: Plot = ()
            while len(plot) < room and (fuller := self._with_one_more(story, plot, outline.twists)):
                plot = fuller
            self._met.update(_meetings(story[-1] if story else (), plot))
            self._uses.update(plot)
            story = (*story, plot)
        return tell((*story, (CARRY_ON,)), self._claims).story

    def _with_one_more(self, before: Story, plot: Plot, twists: Sequence[str]) -> Plot | None:
        last = before[-1] if before else ()

        def worth(name: str) -> tuple[float, int]:
            meetings = [*(("then", each, name) for each in last), *(_together(each, name) for each in plot)]
            news = sum(_WORTH_OF_MEETING_AGAIN ** self._met[meeting] for meeting in meetings)
            return news / (1 + COSTS.get(name, 0) / _TURNS_THAT_HALVE_ITS_WORTH), -self._uses[name]

        for name in sorted((name for name in twists if name not in plot), key=worth, reverse=True):
            fuller = tuple(sorted((*plot, name), key=lambda each: _MOMENTS.index(TWISTS[each].moment)))
            endings = sum(TWISTS[each].moment == "ending" or each in _CUTS_SHORT for each in fuller)
            if endings <= 1 and tell((*before[-2:], fuller), self._claims).story[-1] == fuller:
                return fuller
        return None


def _together(one: str, other: str) -> _Meeting:
    return ("with", min(one, other), max(one, other))


def _meetings(last: Plot, plot: Plot) -> list[_Meeting]:
    """The twists that share a turn, and those of one turn with those of the next."""
    return [
        *(_together(*pair) for pair in combinations(plot, 2)),
        *(("then", *pair) for pair in product(last, plot)),
    ]


def _drawn(strategy: st.SearchStrategy[_Outline], seed: str) -> tuple[_Outline, ...]:
    """Hypothesis's first example is the simplest, and later ones vary one another. Breadth finds more here.

    So a whole batch is one example, and only the second is used.
    """
    drawn: list[tuple[_Outline, ...]] = []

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
    def draw(batch: tuple[_Outline, ...]) -> None:
        drawn.append(batch)

    draw()
    return drawn[-1]


def _outlines(twists: Sequence[str]) -> st.SearchStrategy[_Outline]:
    shuffled, sizes = st.permutations(twists), st.sampled_from(_TWISTS_IN_A_STORY)
    lengths, rooms = st.sampled_from(_TURNS_IN_A_STORY), st.sampled_from(_TWISTS_IN_A_TURN)

    @st.composite
    def outline(draw: st.DrawFn) -> _Outline:
        return _Outline(draw(shuffled)[: draw(sizes)], [draw(rooms) for _ in range(draw(lengths))])

    return outline()
