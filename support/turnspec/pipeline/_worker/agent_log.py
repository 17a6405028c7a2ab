"""What an agent is given of the worker's environment, and what the operator's log is given of the agent."""

import logging
import os
import re

from turnspec.pipeline._log.entries import RunRecord
from turnspec.pipeline.settings import Settings

_INHERITED = re.compile(r"PATH|HOME|USER|LOGNAME|TMPDIR|TZ|LANG|LC_[A-Z]+")
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_NOTES_A_TURN = 20
_TAIL_LINES = 32
logger = logging.getLogger("turnspec")


def agent_environment(settings: Settings) -> dict[str, str]:
    """A list of what may pass, since no list of what may not could know every key."""
    return {
        name: value
        for name, value in os.environ.items()
        if _INHERITED.fullmatch(name) or name in settings.agent_env
    }


class AgentLog:
    def __init__(self, record: RunRecord, settings: Settings) -> None:
        self._who = f"Run {record.run_id}: the agent {record.model}"
        passed_on = (os.environ.get(name) for name in settings.agent_env if _SECRET_NAME.search(name))
        self._secrets = [*settings.secrets(), *filter(None, passed_on)]
        self._notes = 0

    def without_secrets(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return text

    def stray(self, text: str) -> None:
        self._note("printed something that is not a message", text)

    def declined(self, name: str, reason: str) -> None:
        self._note("sent a file that was declined", f"{name}: {reason}")

    def stderr(self, tail: str) -> None:
        if lines := self.without_secrets(tail).splitlines()[-_TAIL_LINES:]:
            logger.warning("%s failed. Its stderr ends:\n%s", self._who, "\n".join(map(_quoted, lines)))

    def _note(self, what: str, text: str) -> None:
        self._notes += 1
        if self._notes <= _NOTES_A_TURN:
            logger.warning("%s %s: %.500r", self._who, what, self.without_secrets(text))
        elif self._notes == _NOTES_A_TURN + 1:
            logger.warning("%s %s. No more of this is logged for the turn.", self._who, what)


def _quoted(line: str) -> str:
    """Marked and escaped, so that it can neither pass for the worker's own line nor drive a terminal."""
    return "  | " + "".join(it if it.isprintable() else ascii(it)[1:-1] for it in line)
