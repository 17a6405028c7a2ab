"""One run of `turnspec explore`, from starting the backend to the exit code."""

import signal
import sys
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from turnspec.common.errors import UsageError
from turnspec.explorer.counterexamples import Counterexample, Known
from turnspec.explorer.players import Players
from turnspec.explorer.reporting import Report
from turnspec.explorer.search import Search
from turnspec.harness import CannotTell, Target
from turnspec.harness.secrets import hide
from turnspec.report.text import count_of, printable

_GRACE_SECONDS = 3  # for the story that is being played when the time is up
_SECONDS_BETWEEN_LINES = 10  # of progress, where there is no terminal to redraw it in


class _TimeIsUp(BaseException):
    pass


def explore(
    target: Target | None,
    *,
    seconds: float,
    seed: int,
    jobs: int,
    out: Path,
    known: Collection[Known],
    report_folder: Path,
    again: Sequence[str],
) -> int:
    for number in (signal.SIGTERM, signal.SIGHUP):  # so that the backend goes with us
        signal.signal(number, signal.default_int_handler)
    report = Report(report_folder, again)
    players = Players(target, jobs, report.facts)
    run = _Run(players, report, out, seconds)
    try:
        with closing(players):
            run.search(seed, known)
    except (CannotTell, UsageError) as error:
        report.facts.problem = str(error)
    except KeyboardInterrupt:
        run.was_interrupted = True
    return run.conclude(target)


class _Run:
    def __init__(self, players: Players, report: Report, out: Path, seconds: float) -> None:
        self.was_interrupted = False
        self._players, self._report, self._out, self._seconds = players, report, out, seconds
        self._search: Search | None = None
        self._began = self._shown = self._ended = time.monotonic()

    def search(self, seed: int, known: Collection[Known]) -> None:
        search = self._search = Search(self._players, self._players.start(), seed, known)
        _say(f"Exploring {self._report.facts.backend} for {self._seconds:g} s, with --seed {seed}")
        self._began = self._shown = time.monotonic()
        try:
            with _alarm(self._seconds + _GRACE_SECONDS):
                for finding in search.run(self._began + self._seconds, lambda: self._show(search)):
                    file, elapsed = self._write(finding), time.monotonic() - self._began
                    _say(f"{elapsed:4.0f} s  {finding.title}, in {count_of(finding.steps, 'step')}: {file}")
        finally:
            self._ended = time.monotonic()

    def conclude(self, target: Target | None) -> int:
        report, search = self._report, self._search
        if search:
            _say(summary := self._summary(search))
            if files := {self._write(finding): finding for finding in search.findings.values()}:
                _say(f"Confirming {count_of(len(files), 'finding')} on a new run")
                report.add_findings(files, target, confirm=not report.facts.problem)
            if search.sample:
                report.add_coverage(summary, *search.sample)
        if not (report.facts.problem or (search and search.findings)):
            if self.was_interrupted:
                report.facts.problem = "The exploration was interrupted before it had found anything."
            elif not (search and search.sample):
                report.facts.problem = "No story was played to its end without a fault that is known."
        return report.close()

    def _write(self, finding: Counterexample) -> Path:
        file = self._out / finding.file_name
        try:
            self._out.mkdir(parents=True, exist_ok=True)
            file.write_text(finding.as_feature(), encoding="utf-8")
        except OSError as error:
            _say(finding.as_feature())
            raise UsageError(f"The finding above could not be written to {file}: {error.strerror}") from error
        return file

    def _show(self, search: Search) -> None:
        now, live = time.monotonic(), sys.stdout.isatty()
        if now - self._shown >= (0.1 if live else _SECONDS_BETWEEN_LINES):
            self._shown, coverage = now, search.coverage
            turns, findings = self._players.turns, len(search.findings)
            counts = f"stories {coverage.stories:,}, turns {turns:,}, findings {findings}"
            _say(f"{now - self._began:4.0f} s  {counts}", end="\r" if live else "\n")

    def _summary(self, search: Search) -> str:
        coverage, seconds = search.coverage, max(self._ended - self._began, 0.001)
        stories = f"{coverage.stories:,} {'story' if coverage.stories == 1 else 'stories'}"
        sentences = [
            (
                f"Played {stories} and {count_of(self._players.turns, 'turn')} in {seconds:.0f} s "
                f"({count_of(round(self._players.turns / seconds), 'turn')} a second)."
            ),
            (
                f"Tried {len(coverage.pairs):,} of the {len(search.variations) ** 2:,} ordered pairs of "
                f"{len(search.variations)} unusual actions."
            ),
            f"Stories set aside, for holding a known finding: {coverage.set_aside:,}."
            * bool(coverage.set_aside),
            f"Stories cut short, at a step that the backend declined: {coverage.cut_short:,}."
            * bool(coverage.cut_short),
            "It stopped early, since a fault spoils every story." * search.is_blocked,
            "It was interrupted." * self.was_interrupted,
            "Nothing new was found." * (not search.findings),
        ]
        return " ".join(filter(None, sentences))


@contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    """A story may be waiting out the backend's patience, which the time limit does not wait for."""

    def ring(*_: object) -> None:
        raise _TimeIsUp

    before = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        with suppress(_TimeIsUp):
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


def _say(text: str, end: str = "\n") -> None:
    sys.stdout.write("\x1b[K" * sys.stdout.isatty() + printable(hide(text)) + end)
    sys.stdout.flush()
