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
    "served-tools": "offer the model the tools that the suite serves",
    "parallel-tools": "run calls that are made together at the same time",
    "interrupts-tools": "interrupt a running tool when its turn is stopped",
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
    "partial-answers": "keep the words of an answer that was stopped or broke off",
    "refusals": "show a model's refusal as an answer, with a word for it",
    "empty-answers": "pass an empty answer on, without asking the model again",
    "tool-history": "send the model the tool results of earlier turns",
    "crowds": "serve fifty turns at once",
    "proxy": "run behind a buffering proxy with an idle limit",
    "dialects": "work with servers that imitate OpenAI's Chat Completions",
    "silence-limit": "give up on a provider that has gone quiet",
    "regenerate": "replace the last answer",
    "edit": "replace an earlier question and what followed it",
    "attachments": "take an image with a question",
    "approval": "hold a tool call until the reader allows or denies it",
    "users": "keep people's conversations from each other",
    "list": "list a reader's conversations",
    "delete": "delete a conversation",
    "contract": "follow turnspec's HTTP contract",
}
_CIRCUMSTANCES = {
    "reference": "This needs the reference pipeline's own processes, settings or Redis.",
    "browser": "This needs Chromium or Chrome on PATH.",
}
KNOWN = frozenset(CLAIMABLE | _CIRCUMSTANCES)
TAG_PREFIX = "needs."
_OF_THE_CONTRACT = frozenset(
    {"list", "delete", "partial-answers", "refusals", "empty-answers", "tool-history", "crowds"}
)


def with_implied(claims: frozenset[str]) -> frozenset[str]:
    """Adds the capabilities that the contract requires, and that other protocols leave optional."""
    return claims | _OF_THE_CONTRACT if "contract" in claims else claims


def why_not(capability: str) -> str:
    if capability in _CIRCUMSTANCES:
        return _CIRCUMSTANCES[capability]
    return f"The backend does not claim to {CLAIMABLE[capability]} ({capability})."
