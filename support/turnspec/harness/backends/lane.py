"""A backend as one scenario sees it, while others are being played on it too."""

import re
import threading
from collections.abc import Mapping
from secrets import choice
from string import ascii_lowercase
from typing import cast

from turnspec.harness.backends.external import External
from turnspec.harness.backends.session import Session
from turnspec.harness.backends.tools.server import ToolServer
from turnspec.harness.drivers.driver import Run
from turnspec.harness.errors import CannotTell
from turnspec.harness.history.facts import READER, Person, ToolRan
from turnspec.replay import ScriptedProvider

MARK = re.compile(r"\(ref-[a-z]{6}\) ")
_SHARED = threading.Lock()  # the served tools and the workspace
_SIGNING_IN = threading.Lock()


def new_mark() -> str:
    """It tells the provider whose a call is. A backend may mask digits, or keep only a question's start."""
    return f"(ref-{''.join(choice(ascii_lowercase) for _ in range(6))}) "


class Lane(External):
    """It has its own connections. What would disturb the others either waits its turn, or is refused."""

    def __init__(
        self, whole: External, provider: ScriptedProvider, mark: str, known_faults: set[str]
    ) -> None:
        vars(self).update(vars(whole), known_faults=known_faults)
        self._whole, self._provider, self._mark = whole, provider, mark
        self._visitors, self._has_reserved = {}, False
        self.session = whole.session.fork(mark)
        self._driver = self.session.driver
        self.tools = whole.tools and cast("ToolServer", _ToolsOfOthers())

    def close(self) -> None:
        if self._has_reserved:
            _SHARED.release()
        for session in (self.session, *self._visitors.values()):
            session.driver.http.close()
        self._whole.said_before |= self.said_before
        self._whole.holds_back = max(self._whole.holds_back, self.holds_back)

    def reserve(self) -> None:
        if not self._has_reserved:
            self._has_reserved = _SHARED.acquire()
            self.tools = self._whole.tools

    def offered_as(self, tool: str) -> str:
        if self.watches(name := super().offered_as(tool)):
            self.reserve()
        return name

    def harmless_call(self, number: int) -> tuple[str, str, str]:
        if self._target.tool is None:
            self.reserve()
        return super().harmless_call(number)

    def submit(self, run: Run) -> None:
        if not (run.request.prompt or run.earlier):
            raise CannotTell("A question with no words bears no mark, so it must be asked alone.")
        super().submit(run)

    def served_names(self) -> Mapping[str, str]:
        return self._whole.served_names()

    def session_of(self, person: Person) -> Session:
        if person != READER and person not in self._visitors:
            with _SIGNING_IN:
                self._visitors[person] = self._whole.session_of(person).fork(self._mark)
        return super().session_of(person)

    def restart(self) -> None:
        raise CannotTell("A scenario that restarts the backend must be played alone.")

    def heal(self) -> None:
        """That waits until the others have ended."""

    def mark_log(self) -> None:
        """There is no telling whose a line of the log is."""

    def recent_log(self) -> str:
        return ""


class _ToolsOfOthers:
    def runs(self) -> list[ToolRan]:
        return []

    def release(self) -> None:
        pass

    reset = release
