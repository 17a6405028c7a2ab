"""Follows a behave run, and turns it into Results once it is over."""

import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from behave import parser

from turnspec.common.suite_files import SUITE
from turnspec.gherkin.editions import FEATURES, in_edition
from turnspec.gherkin.files import ANY_FEATURE
from turnspec.gherkin.outcomes import outcome_of
from turnspec.report.baseline import compare
from turnspec.report.borrowed_examples import borrowed_uses
from turnspec.report.chapters import Chapters, preface_to, words_defined_in
from turnspec.report.results import Results
from turnspec.report.scenario import facts_of
from turnspec.report.text import Censor


def _features_in(folders: Iterable[Path]) -> set[Path]:
    return {path.resolve() for folder in set(folders) for path in folder.glob(ANY_FEATURE)}


class Watcher:
    """A behave reporter, since formatters are not told of the features that a stopped run never reached."""

    def __init__(self, config: Any) -> None:
        self.after_summary: list[Callable[[], None]] = []
        self._config = config
        self._features: list[Any] = []
        self.started_at = datetime.now(UTC).replace(microsecond=0)
        self._clock = time.monotonic()

    @classmethod
    def of(cls, config: Any) -> Self:
        """The run's one watcher, which its formatters share."""
        watcher = next((reporter for reporter in config.reporters if isinstance(reporter, cls)), None)
        if watcher is None:
            watcher = cls(config)
            config.reporters.append(watcher)
        return watcher

    def feature(self, feature: Any) -> None:
        self._features.append(feature)

    def end(self) -> None:
        """Called after every formatter has closed and behave has printed its own summary."""
        for say in self.after_summary:
            say()

    @cached_property
    def results(self) -> Results:
        seconds = round(time.monotonic() - self._clock, 3)
        facts = facts_of(self._config)
        censor = Censor()
        chapters = Chapters(self._features, facts)
        read = {Path(feature.filename).resolve() for feature in self._features}
        left_out = _features_in(path.parent for path in read) - read
        chapters.glossary.borrow(borrowed_uses(left_out, censor))
        problem = facts.problem or self._hook_problem()
        words = words_defined_in([SUITE / "features", *sorted({path.parent for path in read})])
        results = Results(
            started_at=self.started_at,
            seconds=seconds,
            backend=censor.optional(facts.backend or None),
            store=censor.optional(facts.store),
            problem=censor.optional(problem),
            dry_run=bool(self._config.dry_run),
            interrupted=self._interrupted(explained=problem is not None),
            files_left_out=sorted(path.name for path in left_out if self._in_edition(path)),
            preface=list(map(censor.hide, preface_to(self._features))),
            features=chapters.features,
            scenarios=chapters.scenarios,
            glossary=chapters.glossary.sentences(),
            unserved=[censor.excerpt(request, 200) for request in facts.unserved],
            is_guarded=facts.is_guarded,
            refused_hosts=[censor.excerpt(host, 260) for host in sorted(facts.refused_hosts)],
            reached_hosts=[censor.excerpt(host, 260) for host in sorted(facts.reached_hosts)],
            sends_no_history=facts.sends_no_history,
            cold_routes=[censor.excerpt(route, 200) for route in facts.cold_routes],
            claims=facts.claims,
            unclaimed=facts.unclaimed,
            words={censor.hide(word): censor.hide(meaning) for word, meaning in words.items()},
        )
        if baseline := getattr(self._config, "turnspec_baseline", None):
            results.baseline = compare(results, baseline)
        return results

    def _in_edition(self, file: Path) -> bool:
        """A chapter that only a later edition has is not missing from the run."""
        target = getattr(self._config, "turnspec_target", None)
        if target is None or target.edition is None or file.parent != FEATURES.resolve():
            return True
        return in_edition(parser.parse_file(str(file)), target.edition)

    def _hook_problem(self) -> str | None:
        for feature in self._features:
            for part in (feature, *feature.rules):
                if part.hook_failed or part.status.name == "cleanup_error":
                    return str(part.error_message or f"A hook around “{part.name}” did not finish.")
        return None

    def _interrupted(self, *, explained: bool) -> bool:
        scenarios = [scenario for feature in self._features for scenario in feature.walk_scenarios()]
        if any(outcome_of(scenario).interrupted for scenario in scenarios):
            return True
        stopped_on_purpose = self._config.stop and any(each.status.has_failed() for each in scenarios)
        if explained or stopped_on_purpose or self._config.dry_run:
            return False
        # behave leaves a scenario untested only if it meant to run it; those filtered out are skipped.
        return any(
            scenario.status.is_untested() and outcome_of(scenario).status == "not_run"
            for scenario in scenarios
        )
