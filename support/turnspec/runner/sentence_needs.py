"""Which capabilities a packaged sentence is of no use without."""

import re
from collections.abc import Collection

from turnspec.harness.capabilities import CAPABILITIES

# Where the tags of the scenarios that use a sentence would mislead. The first that matches counts.
_EXCEPTIONS = {
    "the model will (answer with nothing|write)|.* fall silent|that call will cost": "",
    "the reader gives up|the backend replies without|the finished answer is the beginning": "",
    "every turn is completed|nothing is still running": "",
    "the limit on|the model is sent only the last|each turn has a log": "reference",
    "the reader tries to send|the request is refused|the answer is credited|each turn has an id": "contract",
    ".* heavy turns|a phone|these stay within|the backend compresses|the stream was compressed": "contract",
    ".* that needs approval|only the calls that were allowed": "approval",
    "the workspace has|the model will read the file|the tool returns the whole": "workspace",
    ".* tools? (is|are) running|the tool (is interrupted|was started)": "served-tools",
    "the tool fails": "tool-failures",
    "the model will use a tool|the model will call .* at once$": "tools",
    "the thinking reads": "reasoning",
    "the reason for finishing": "finish-reasons",
    "what is stored|the stored answer|the fixture, the stream": "store",
    "the reader presses stop|the turn is stopped": "cancel",
    "the reader comes back|the connection drops|.* more readers join$|every reader ends up": "resume",
    "every event reached|resuming after any": "cursors",
    "the reader deletes": "delete",
    "someone who has not signed in|nothing of the conversation is given": "users",
}


def needs_of(pattern: str, shared_by_its_uses: Collection[str]) -> set[str]:
    """A claim that takes nothing of the protocol or the file, such as `retries`, only widens a promise."""
    known = (set(needs.split()) for words, needs in _EXCEPTIONS.items() if re.match(words, pattern))
    widening = {name for name, row in CAPABILITIES.items() if not (row.driver_needs or row.key)}
    return next(known, set(shared_by_its_uses) - widening - {"browser"})
