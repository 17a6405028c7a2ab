"""How much a scenario has scripted, which decides how much its backend may send."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress

from turnspec.harness._scenario.model import Script
from turnspec.harness._scenario.recording import lines_written
from turnspec.harness._transports.allowance import Scripted
from turnspec.harness.backends.workspace import Workspace
from turnspec.harness.history._view import View
from turnspec.replay import CallTool, Reply, Say, ScriptedProvider, Think

_LATEST_DELTAS = 20


def scripted_in(
    scripts: Sequence[Script], provider: ScriptedProvider, files: Workspace | None, views: Sequence[View]
) -> Scripted:
    """Goes by the scripts, or by the provider's calls if a user's test has scripted it directly."""
    planned = [part for script in scripts for part in script.parts]
    played = [part for call in provider.calls if isinstance(call.answer, Reply) for part in call.answer.parts]
    parts = max(planned, played, key=_characters)
    text = "".join(line.text for line in lines_written(parts))
    return Scripted(
        relayed=max((len(view.pieces) for view in views if _latest_words(view) in text), default=0),
        characters=_characters(parts) + sum(len(script.prompt) for script in scripts),
        file_bytes=sum(_size_of_file(part, files) for part in parts if isinstance(part, CallTool)),
    )


def _latest_words(view: View) -> str:
    return "".join(piece.text for piece in view.pieces[-_LATEST_DELTAS:])


def _characters(parts: Iterable[Say | Think | CallTool]) -> int:
    return sum(len(line.text.encode(errors="replace")) for line in lines_written(parts))


def _size_of_file(call: CallTool, files: Workspace | None) -> int:
    with suppress(OSError, LookupError, TypeError, ValueError):
        return (files.root / str(json.loads(call.arguments)["filePath"])).stat().st_size if files else 0
    return 0
