"""Takes out of a story all that its fault does not need.

Each try costs a real conversation, and a stuck one costs the backend's whole patience. So the tries work on
turns and variations, of which a story has few.
"""

from collections.abc import Callable, Collection, Hashable, Iterator

from turnspec.explorer.variations import CARRY_ON, COSTS, VARIATIONS, Story, variations_in

_LONG_TALK = "talk for long"
_FEWEST_TURNS_OF_A_LONG_TALK = 3


def shrink(
    story: Story, variations: Collection[str], first_to_show: Callable[[Iterator[Story]], Story | None]
) -> Story:
    """`first_to_show` gives the first of the stories in which the fault shows, as it was played."""
    tried: set[Hashable] = set()

    def tries(story: Story) -> Iterator[Story]:
        """What the fault needed in a longer story it most likely needs still, so that is taken out last."""
        for cut, simpler in sorted(_cuts(story, variations), key=lambda each: each[0] in tried):
            tried.add(cut)
            yield simpler

    while simpler := first_to_show(tries(story)):
        story = simpler
    return story


def _cuts(story: Story, variations: Collection[str]) -> Iterator[tuple[Hashable, Story]]:
    """What is taken out, and what is left. Slow variations go first, and then the boldest cuts."""
    kinds = dict.fromkeys(VARIATIONS[name].kind for name in variations_in(story))
    for kind in dict.fromkeys(VARIATIONS[name].kind for name in variations_in(story) if name in COSTS):
        yield kind, _without(kind, story)
    for size in (size for size in (4, 2, 1) if size < len(story)):
        for start in reversed(range(0, len(story), size)):
            yield story[start : start + size], story[:start] + story[start + size :]
    if _LONG_TALK in variations:  # for a fault that needs many turns, whichever they are
        for end in reversed(range(_FEWEST_TURNS_OF_A_LONG_TALK, len(story))):
            yield (_LONG_TALK, story[end:]), ((_LONG_TALK,), *story[end:])
    for kind in kinds:
        yield kind, _without(kind, story)
    for place, plan in enumerate(story):
        for name in variations_in((plan,)):
            for instead in ((), *_plainer(name, variations)):
                changed = tuple(each for old in plan for each in (instead if old == name else (old,)))
                yield (name, instead), (*story[:place], changed, *story[place + 1 :])


def _without(kind: str, story: Story) -> Story:
    return tuple(tuple(n for n in plan if n == CARRY_ON or VARIATIONS[n].kind != kind) for plan in story)


def _plainer(name: str, variations: Collection[str]) -> list[tuple[str]]:
    plainest = next(each for each in variations if VARIATIONS[each][:2] == VARIATIONS[name][:2])
    return [] if plainest == name else [(plainest,)]
