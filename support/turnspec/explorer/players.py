"""Stories are played side by side, by jobs that each have a backend. They come back in order."""

from collections.abc import Generator, Iterable
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

from turnspec.common.errors import UsageError
from turnspec.explorer.judging import Played, play_story
from turnspec.explorer.story_actions import Playable
from turnspec.harness import CannotTell, Target
from turnspec.harness.drivers.driver import transport_of
from turnspec.harness.engine import Engine
from turnspec.harness.engine.jobs import Jobs, Link
from turnspec.harness.outcome import RunFacts


class Abilities(NamedTuple):
    claims: frozenset[str]
    streams: bool


class Players:
    def __init__(self, target: Target | None, count: int, facts: RunFacts) -> None:
        self.count, self.turns = count, 0
        self.wants_evidence = True  # of stories in which nothing is seen
        self._facts, self._is_ours = facts, target is None
        self._jobs = Jobs(partial(_work, target, facts), facts)

    def start(self) -> Abilities:
        abilities: Abilities = self._given(self._jobs.start(self.count, one_by_one=not self._is_ours))
        return abilities

    def play(self, playables: Iterable[Playable], ahead: int) -> Generator[tuple[Playable, Played]]:
        """Up to `ahead` more are played while the caller waits for one."""
        tasks = ((playable, self.wants_evidence) for playable in playables)
        with closing(self._jobs.results(tasks, ahead)) as results:
            for (playable, _), result in results:
                played: Played = self._given(result)
                self.turns += played.turns
                yield playable, played

    def close(self) -> None:
        self._jobs.close(interrupt=True)

    def _given(self, result: Any) -> Any:
        if result is None:
            raise CannotTell(self._facts.problem or "A job that was playing the stories died.")
        return result


def _work(target: Target | None, facts: RunFacts, link: Link) -> None:
    engine = Engine(target)
    engine.facts = facts
    try:
        with engine:
            backend = engine.backend
            link.give(Abilities(frozenset(backend.claims), transport_of(backend.driver()).streams))
            while task := link.take():
                playable, with_evidence = task
                link.give(play_story(engine, playable.actions, with_evidence=with_evidence))
    except (CannotTell, UsageError) as error:
        facts.problem = str(error)
        link.give(None)
