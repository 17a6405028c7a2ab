"""From version 5.1, Claude binds a thinking block to the system prompt, tools and messages before it.

It refuses the block after any of those has changed, as they do when old turns are left out or a turn brings
its own instructions or tools. So each block is stored with a digest of the request that led to it, and goes
back only where that very request precedes it. Anthropic can drop stale blocks itself, but servers that
imitate it refuse the field that asks for this.
"""

import hashlib
import json
from typing import Any

from turnspec.providers.models import claude_version

DIGEST = "bound_to"  # its key in a block's `native`

_THINKING = frozenset({"thinking", "redacted_thinking"})


class _Prefix:
    def __init__(self, body: dict[str, Any]) -> None:
        self._hash = hashlib.sha256()
        self.add([body.get("system"), body.get("tools")])

    def add(self, value: object) -> None:
        self._hash.update(json.dumps(value, sort_keys=True).encode())

    def digest(self) -> str:
        return self._hash.hexdigest()[:32]


def binds_thinking(model: str) -> bool:
    return claude_version(model) >= (5, 1)


def binding_of(body: dict[str, Any]) -> dict[str, str]:
    """What to store with the thinking in the answer to this request."""
    if not binds_thinking(body["model"]):
        return {}
    prefix = _Prefix(body)
    for message in body["messages"]:
        prefix.add(message)
    return {DIGEST: prefix.digest()}


def drop_stale_thinking(body: dict[str, Any]) -> None:
    """Also takes the digests out of the blocks that stay."""
    if not binds_thinking(body["model"]):
        return
    prefix = _Prefix(body)
    for message in body["messages"]:
        digest = prefix.digest()
        message["content"] = [
            {key: value for key, value in block.items() if key != DIGEST}
            for block in message["content"]
            if block["type"] not in _THINKING or block.get(DIGEST) == digest
        ]
        prefix.add(message)
