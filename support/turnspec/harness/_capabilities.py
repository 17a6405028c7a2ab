"""What a backend may offer. A scenario asks for one with a tag such as `@needs.resume`."""

# Each completes the sentence "The backend does not claim to ...".
CLAIMABLE = {
    "reasoning": "show the model's thinking",
    "usage": "report token counts",
    "finish-reasons": "say why a turn finished",
    "model-choice": "let the reader choose the model",
    "history": "send the model the earlier turns",
    "tools": "run a tool that the suite can call",
    "tool-failures": "say whether a tool call failed",
    "workspace": "read files from a folder that the suite can write to",
    "caller-tools": "hand tool calls to the caller",
    "retries": "retry a failed call to the model",
    "resume": "let a reader rejoin a running turn",
    "cursors": "resume from a given event",
    "replay": "stream a turn that is over",
    "background": "finish a turn after its reader has left",
    "cancel": "stop a turn",
    "queue": "queue the turns of one conversation",
    "store": "store finished turns where the suite can read them",
    "restart": "start from a command, so that the suite can kill it",
    "contract": "follow turnspec's HTTP contract",
}
_CIRCUMSTANCES = {
    "reference": "This needs the reference pipeline's own processes, settings or Redis.",
    "browser": "This needs Chromium or Chrome on PATH.",
}
KNOWN = frozenset(CLAIMABLE | _CIRCUMSTANCES)
TAG_PREFIX = "needs."


def why_not(capability: str) -> str:
    if capability in _CIRCUMSTANCES:
        return _CIRCUMSTANCES[capability]
    return f"The backend does not claim to {CLAIMABLE[capability]} ({capability})."
