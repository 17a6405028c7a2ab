"""A request as a report shows it, with a command that sends it again."""

import re
import shlex

from turnspec.harness.history.requests import KEPT_BYTES
from turnspec.harness.outcome import SentRequest
from turnspec.harness.secrets import hide
from turnspec.report.text import Censor, cut_mark

_CURLS_OWN = {"host", "accept-encoding", "connection", "content-length", "user-agent"}
_PRIVATE_HEADER = re.compile(r"auth|cookie|credential|csrf|xsrf|jwt|key|pass|secret|session|sign|token")
_HIDDEN = re.compile(r"\[hidden (\d+)\]")
_LONGEST_TEXT = 4000


class RequestWriter:
    """One for a scenario, so that a secret is the same variable in each of its requests."""

    def __init__(self, censor: Censor) -> None:
        self._censor = censor
        self._numbers: dict[str, int] = {}
        self._header_values: dict[str, list[str]] = {}

    def shown(self, request: SentRequest) -> SentRequest:
        texts = {
            "url": self._censor.excerpt(request.url, 600),
            "body": self._beginning(request.body, request.size),
            "reply": self._beginning(request.reply),
            "script": [self._censor.excerpt(line, 300) for line in request.script[:6]],
            "curl": "" if request.method == "WEBSOCKET" else self._censor.hide(self._curl(request)),
        }
        return request.model_copy(update={**texts, "headers": {}})

    def _beginning(self, text: str, size: int = 0) -> str:
        hidden = self._censor.hide(text)
        if len(hidden) <= _LONGEST_TEXT:
            return hidden
        return hidden[:_LONGEST_TEXT] + (cut_mark(max(size, len(hidden)) - _LONGEST_TEXT) if size else " …")

    def _curl(self, request: SentRequest) -> str:
        words = ["curl -gN -X", shlex.quote(request.method), self._quoted(request.url)]
        for name, value in request.headers.items():
            if name not in _CURLS_OWN:
                words += ["-H", self._header(name, value)]
        if request.size > min(10 * _LONGEST_TEXT, KEPT_BYTES):  # room for an image of ours
            words += ["--data-binary @body.json", f"# its {request.size:,} bytes are too many to show"]
        elif request.body:
            words += ["--data-raw", self._quoted(request.body)]
        return " ".join(words)

    def _header(self, name: str, value: str) -> str:
        if not _PRIVATE_HEADER.search(name):
            return self._quoted(f"{name}: {value}")
        values = self._header_values.setdefault(name, [])
        values += [value] * (value not in values)
        variable = re.sub(r"\W", "_", name.upper()) + (
            f"_{place + 1}" if (place := values.index(value)) else ""
        )
        return f'{shlex.quote(f"{name}: ")}"${variable}"'

    def _quoted(self, text: str) -> str:
        """One word for a shell, in which nothing is expanded but the variables that stand for secrets."""
        pieces = _HIDDEN.split(hide(text, self._numbers))
        return "".join(
            f'"$SECRET_{piece}"' if place % 2 else shlex.quote(piece)
            for place, piece in enumerate(pieces)
            if piece
        )
