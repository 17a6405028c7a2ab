"""pytest as a front of the engine: a test's body is a scenario's one step."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from turnspec.common.errors import UsageError
from turnspec.harness import CannotTell, Scenario, load_target
from turnspec.harness.backends.target_file import FILE_NAME
from turnspec.harness.engine import Engine
from turnspec.harness.outcome import Outcome
from turnspec.report.plain_findings import findings_as_text


class Session:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._is_open = engine, False

    @contextmanager
    def scenario(self) -> Iterator[Scenario]:
        if problem := self._engine.facts.problem:
            pytest.fail(f"Could not tell: {problem}", pytrace=False)
        play, self._is_open = self._engine.begin(), True
        play.begin_step(is_check=False)
        try:
            yield play.scenario
        finally:
            if self._is_open:  # the test's body never ran
                self._end()

    @contextmanager
    def judging(self) -> Iterator[None]:
        play = self._engine.current
        try:
            with play.performing():
                yield
            play.begin_step(is_check=True)
            play.perform(lambda _: None)  # as after any check, a call that the model refused is a failure
        except BaseException as error:
            play.fail(error)
            if findings := findings_as_text(self._end()):
                error.add_note(findings)
            raise
        if findings := findings_as_text(self._end()):
            pytest.fail(findings, pytrace=False)
        if play.unsupported:
            pytest.skip(play.unsupported)

    def _end(self) -> Outcome:
        self._is_open = False
        return self._engine.end(with_evidence=False)


@contextmanager
def started(*folders: Path) -> Iterator[Session]:
    """On the backend of the first folder that describes one."""
    file = next((folder / FILE_NAME for folder in folders if (folder / FILE_NAME).exists()), None)
    try:
        engine = Engine(load_target(file) if file else None)
        engine.start()
    except (CannotTell, UsageError) as error:
        raise pytest.fail.Exception(f"Could not tell: {error}", pytrace=False) from None
    with closing(engine):
        yield Session(engine)
