"""Takes out of a story all that its fault does not need.

Each try costs a real conversation, and a stuck one costs the backend's whole patience. So the tries work on
turns and twists, of which a story has few, not on the many draws from which Hypothesis made it.
"""

from collections.abc import Callable, Collection, Iterator

from turnspec._explorer.twists import CARRY_ON, TWISTS, Story, twists_in


def shrink(
    story: Story, twists: Collection[str], first_to_show: Callable[[Iterator[Story]], Story | None]
) -> Story:
    """`first_to_show` gives the first of the stories in which the fault shows, as it was played."""
    while simpler := first_to_show(_simpler(story, twists)):
        story = simpler
    return story


def _simpler(story: Story, twists: Collection[str]) -> Iterator[Story]:
    """The boldest cuts come first."""
    for size in (size for size in (4, 2, 1) if size < len(story)):
        for start in reversed(range(0, len(story), size)):
            yield story[:start] + story[start + size :]
    for kind in dict.fromkeys(TWISTS[name].kind for name in twists_in(story)):
        yield tuple(tuple(n for n in plot if n == CARRY_ON or TWISTS[n].kind != kind) for plot in story)
    for place, plot in enumerate(story):
        for name in twists_in((plot,)):
            for instead in ((), *_plainer(name, twists)):
                changed = tuple(each for old in plot for each in (instead if old == name else (old,)))
                yield (*story[:place], changed, *story[place + 1 :])


def _plainer(name: str, twists: Collection[str]) -> list[tuple[str]]:
    plainest = next(each for each in twists if TWISTS[each][:2] == TWISTS[name][:2])
    return [] if plainest == name else [(plainest,)]
