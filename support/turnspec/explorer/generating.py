"""Stories, from random outlines. They depend on the seed and the claims alone.

An outline says which variations a story may use, and how many each turn has. With every variation in every
story, two rare things would seldom come together before a third undid them. Each place in the outline then
goes to the one that has least often met its neighbours there, since playing costs far more than choosing.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, product
from random import Random
from typing import NamedTuple, get_args

from turnspec.explorer.story_actions import actions_for
from turnspec.explorer.variations import CARRY_ON, COSTS, VARIATIONS, Moment, Story, TurnPlan

_VARIATIONS_IN_A_STORY = (24, 5, 12, 36, 54, 54)
_TURNS_IN_A_STORY = (4, 2, 3, 5, 6, 8)
_VARIATIONS_IN_A_TURN = (3, 0, 1, 2, 4, 4, 5, 5, 6, 6)
_WORTH_OF_MEETING_AGAIN = 0.3
_TURNS_THAT_HALVE_ITS_WORTH = 12
_MOMENTS = get_args(Moment)
# The model's own ending never comes after one of these.
_CUTS_SHORT = {"stop", "stop while away", "ask meanwhile and stop", "restart midway"}

_Meeting = tuple[str, str, str]


class _Outline(NamedTuple):
    variations: list[str]  # of two that are worth the same, the earlier is chosen
    turns: list[int]  # the variations that each has room for


def stories(variations: Sequence[str], claims: Collection[str], seed: int) -> Iterator[Story]:
    """Without end. Each finishes with an ordinary question, to show that the conversation can carry on."""
    random, generator = Random(seed), _StoryGenerator(claims)
    yield ((), (CARRY_ON,))
    while True:
        allowed = random.sample(variations, len(variations))[: random.choice(_VARIATIONS_IN_A_STORY)]
        rooms = random.choices(_VARIATIONS_IN_A_TURN, k=random.choice(_TURNS_IN_A_STORY))
        yield generator.story(_Outline(allowed, rooms))


class _StoryGenerator:
    def __init__(self, claims: Collection[str]) -> None:
        self._claims = claims
        self._met: Counter[_Meeting] = Counter()
        self._uses: Counter[str] = Counter()

    def story(self, outline: _Outline) -> Story:
        story: Story = ()
        for room in outline.turns:
            plan: TurnPlan = ()
            while len(plan) < room and (fuller := self._with_one_more(story, plan, outline.variations)):
                plan = fuller
            self._met.update(_meetings(story[-1] if story else (), plan))
            self._uses.update(plan)
            story = (*story, plan)
        return actions_for((*story, (CARRY_ON,)), self._claims).story

    def _with_one_more(self, before: Story, plan: TurnPlan, variations: Sequence[str]) -> TurnPlan | None:
        last = before[-1] if before else ()

        def worth(name: str) -> tuple[float, int]:
            meetings = [*(("then", each, name) for each in last), *(_together(each, name) for each in plan)]
            news = sum(_WORTH_OF_MEETING_AGAIN ** self._met[meeting] for meeting in meetings)
            return news / (1 + COSTS.get(name, 0) / _TURNS_THAT_HALVE_ITS_WORTH), -self._uses[name]

        for name in sorted((name for name in variations if name not in plan), key=worth, reverse=True):
            fuller = tuple(sorted((*plan, name), key=lambda each: _MOMENTS.index(VARIATIONS[each].moment)))
            endings = sum(VARIATIONS[each].moment == "ending" or each in _CUTS_SHORT for each in fuller)
            if endings <= 1 and actions_for((*before[-2:], fuller), self._claims).story[-1] == fuller:
                return fuller
        return None


def _together(one: str, other: str) -> _Meeting:
    return ("with", min(one, other), max(one, other))


def _meetings(last: TurnPlan, plan: TurnPlan) -> list[_Meeting]:
    """The variations that share a turn, and those of one turn with those of the next."""
    return [
        *(_together(*pair) for pair in combinations(plan, 2)),
        *(("then", *pair) for pair in product(last, plan)),
    ]
