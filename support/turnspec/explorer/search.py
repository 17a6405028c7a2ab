"""Story after story, until the time is up. Each new fault is shrunk as soon as it is seen."""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field

from turnspec.explorer.counterexamples import Counterexample, Known
from turnspec.explorer.generating import stories
from turnspec.explorer.judging import CRASH, REFUSAL, STUCK, Fault, Played
from turnspec.explorer.players import Abilities, Players
from turnspec.explorer.shrinking import shrink
from turnspec.explorer.story_actions import Playable, actions_for
from turnspec.explorer.variations import Story, holds, pairs_in, variations_for, variations_in

# So many in a row that are set aside mean that there is no story left to play.
_MOST_SET_ASIDE = 2000


class _OutOfTime(Exception):
    pass


@dataclass
class Coverage:
    stories: int = 0
    set_aside: int = 0  # stories that would only have shown a known fault, or did
    cut_short: int = 0  # stories with an action that the backend declined, as it may
    pairs: set[tuple[str, str]] = field(default_factory=set)


class Search:
    """It can be interrupted anywhere: `findings` always has the shortest story yet for each fault."""

    def __init__(self, players: Players, backend: Abilities, seed: int, known: Collection[Known]) -> None:
        self.variations = variations_for(backend.claims, streams=backend.streams)
        self.findings: dict[Fault, Counterexample] = {}
        self.coverage = Coverage()
        self.sample: tuple[Playable, Played] | None = None  # a story in which nothing was seen
        self.is_blocked = False
        self._players, self._seed, self._claims = players, seed, backend.claims
        self._known = [*known]

    def run(self, deadline: float, on_story: Callable[[], None]) -> Iterator[Counterexample]:
        """Yields each finding once it is shrunk. `on_story` is called after each story that is played."""
        # Twice as many as there are jobs are kept going, so that none is idle behind one long story.
        for playable, played in self._players.play(self._to_play(deadline), 2 * (self._players.count - 1)):
            on_story()
            self._cover(playable, played)
            fresh = [
                Counterexample(occurrence, playable.story, self._seed)
                for occurrence in played.occurrences
                if self._is_new(occurrence.fault)
            ]
            self.findings |= {finding.fault: finding for finding in fresh}
            for finding in fresh:
                self._shrink(finding, deadline, on_story)
                self._known.append(Known(finding.fault, finding.story))
                yield finding
            if time.monotonic() >= deadline:
                return

    def _to_play(self, deadline: float) -> Iterator[Playable]:
        skipped = 0
        for story in stories(self.variations, self._claims, self._seed):
            self.is_blocked = skipped > _MOST_SET_ASIDE
            if self.is_blocked or time.monotonic() >= deadline:
                return
            playable = actions_for(story, self._claims)
            if any(_is_spoilt_by(known, playable.story) for known in self._known):
                self.coverage.set_aside += 1
                skipped += 1
            else:
                skipped = 0
                yield playable

    def _cover(self, playable: Playable, played: Played) -> None:
        self.coverage.stories += 1
        self.coverage.cut_short += not played.is_whole
        if played.is_whole and not played.occurrences and self._players.wants_evidence:
            self.sample = playable, played
            self._players.wants_evidence = not variations_in(playable.story)
        if played.is_whole and all(each.actions == playable.actions for each in played.occurrences):
            self.coverage.pairs.update(pairs_in(playable.story))

    def _is_new(self, fault: Fault) -> bool:
        return all(fault != known.fault for known in self._known)

    def _shrink(self, finding: Counterexample, deadline: float, on_story: Callable[[], None]) -> None:
        tried = {actions_for(finding.story, self._claims).actions}

        def untried(simpler: Iterator[Story]) -> Iterator[Playable]:
            playables = (actions_for(story, self._claims) for story in simpler if story)
            return (playable for playable in playables if playable.actions not in tried)

        def first_to_show(simpler: Iterator[Story]) -> Story | None:
            with closing(self._players.play(untried(simpler), self._players.count - 1)) as tries:
                for playable, played in tries:
                    on_story()
                    tried.add(playable.actions)
                    for occurrence in played.occurrences:
                        if occurrence.fault == finding.fault:
                            finding.occurrence, finding.story = occurrence, playable.story
                            return playable.story
                    if time.monotonic() >= deadline:
                        raise _OutOfTime
            return None

        with suppress(_OutOfTime):
            shrink(finding.story, self.variations, first_to_show)
            finding.is_shrunk = True


def _is_spoilt_by(known: Known, story: Story) -> bool:
    """A law that is broken in every turn still leaves the others to be judged."""
    if not variations_in(known.story):
        return known.fault.oracle in {CRASH, REFUSAL, STUCK} and len(known.story) <= 2
    return holds(story, known.story)
