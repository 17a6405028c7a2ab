"""What a backend may offer, one row each. A scenario asks for one with a tag such as `@needs.resume`."""

from collections.abc import Collection
from typing import NamedTuple


class Key(NamedTuple):
    """Something in turnspec.toml that a capability is checked with. Giving it is a claim."""

    fields: tuple[str, ...]  # of Target, any of which gives it
    line: str  # an example, which may go above the file's first table
    required: str = ""  # what to call it, if the capability cannot be checked without it
    has_other_uses: bool = False  # then it claims nothing in a file that lists its capabilities
    line_for_a_command: str = ""  # a better one, where the suite starts the backend

    def is_in(self, target: object) -> bool:
        return any(getattr(target, name) for name in self.fields)


class Capability(NamedTuple):
    meaning: str  # completes "The backend does not claim to ..."
    driver_needs: tuple[str, ...] = ()  # a method, as "cancel()", or a word in its `carries` or `extras`
    implied_by: str = ""
    key: Key | None = None
    transport_needs: str = ""  # what its Transport must be able to do, for a claim to check anything


CAPABILITIES = {
    "reasoning": Capability("show the model's thinking", ("reasoning",)),
    "usage": Capability("report token counts", ("usage",)),
    "finish-reasons": Capability("say why a turn finished", ("finish-reasons",)),
    "model-choice": Capability("let the reader choose the model", ("model-choice",)),
    "history": Capability("send the model the earlier turns"),
    "tools": Capability(
        "run a tool that the suite can call",
        ("tools",),
        implied_by="served-tools",
        key=Key(
            ("tool", "workspace", "serves_tools"),
            'tool = { name = "NAME", arguments = {} }',
            "a [tool] table or a workspace",
            has_other_uses=True,
        ),
    ),
    "tool-failures": Capability("say whether a tool call failed", ("tools", "tool-failures")),
    "served-tools": Capability(
        "offer the model the tools that the suite serves",
        ("tools",),
        key=Key(
            ("serves_tools",),
            "tools_port = 4021",
            "{tools} or {mcp} under [environment], or a tools_port",
            line_for_a_command='TOOLS_URL = "{tools}" under [environment]',
        ),
    ),
    "parallel-tools": Capability("run calls that are made together at the same time"),
    "interrupts-tools": Capability("interrupt a running tool when its turn is stopped"),
    "workspace": Capability(
        "read files from a folder that the suite can write to",
        ("tools",),
        key=Key(("workspace",), 'workspace = "FOLDER"', "a workspace", has_other_uses=True),
    ),
    "caller-tools": Capability("hand tool calls to the caller", ("caller-tools",)),
    "retries": Capability("retry a failed call to the model"),
    "resume": Capability("let a reader rejoin a running turn", ("resume()",)),
    "cursors": Capability("resume from a given event", ("resume()", "cursors")),
    "replay": Capability("stream a turn that is over", ("resume()",)),
    "background": Capability("finish a turn after its reader has left"),
    "cancel": Capability("stop a turn", ("cancel()",)),
    "queue": Capability("queue the turns of one conversation"),
    "store": Capability("store finished turns where the suite can read them", ("stored()",)),
    "restart": Capability(
        "start from a command, so that the suite can kill it",
        key=Key(("command",), 'command = "COMMAND"', "a command", has_other_uses=True),
    ),
    "partial-answers": Capability(
        "keep the words of an answer that was stopped or broke off", implied_by="contract"
    ),
    "refusals": Capability("show a model's refusal as an answer, with a word for it", implied_by="contract"),
    "empty-answers": Capability(
        "pass an empty answer on, without asking the model again", implied_by="contract"
    ),
    "tool-history": Capability("send the model the tool results of earlier turns", implied_by="contract"),
    "crowds": Capability("serve fifty turns at once", implied_by="contract"),
    "proxy": Capability(
        "run behind a buffering proxy with an idle limit",
        key=Key(("proxy_idle_seconds",), "proxy_idle_seconds = 60"),
        transport_needs="is_http_body",
    ),
    "dialects": Capability(
        "work with servers that imitate OpenAI's Chat Completions",
        key=Key(("dialects_model",), 'dialects_model = "MODEL"'),
    ),
    "silence-limit": Capability(
        "give up on a provider that has gone quiet",
        key=Key(
            ("provider_silence_seconds",), "provider_silence_seconds = SECONDS", "provider_silence_seconds"
        ),
    ),
    "regenerate": Capability("replace the last answer", ("regenerate",)),
    "edit": Capability("replace an earlier question and what followed it", ("edit",)),
    "attachments": Capability("take an image with a question", ("attachments",)),
    "approval": Capability(
        "hold a tool call until the reader allows or denies it",
        ("approval",),
        key=Key(
            ("approval_tool",),
            'approval_tool = { name = "NAME", arguments = {} }',
            "an [approval_tool] table",
        ),
    ),
    "users": Capability(
        "keep people's conversations from each other",
        key=Key(
            ("other_user",),
            'other_user = { headers = { authorization = "Bearer TOKEN" } }',
            "an [other_user] table",
        ),
    ),
    "list": Capability("list a reader's conversations", ("listed()",), implied_by="contract"),
    "delete": Capability("delete a conversation", ("delete()",), implied_by="contract"),
    "durable-streams": Capability("end an answer cleanly when its process is killed", implied_by="contract"),
    "trimming": Capability("fit a conversation that is too long to the model", implied_by="contract"),
    "deltas": Capability("send only the new words in each event", implied_by="contract"),
    "unbuffered": Capability("turn a proxy's buffering off", implied_by="contract"),
    "provider-habits": Capability("know the habits of single OpenAI-like servers", implied_by="contract"),
    "null-characters": Capability("keep null characters", implied_by="contract"),
    "private-errors": Capability("keep a provider's error text from readers", implied_by="contract"),
    "contract": Capability("follow turnspec's HTTP contract", ("contract",)),
}
CLAIMABLE = {name: row.meaning for name, row in CAPABILITIES.items()}
_CIRCUMSTANCES = {
    "reference": "This needs the reference pipeline's own processes, settings or Redis.",
    "browser": "This needs Chromium or Chrome on PATH.",
    "page": "This needs the product's own page, which `turnspec init --page` sets up.",
}
KNOWN = frozenset(CLAIMABLE | _CIRCUMSTANCES)
TAG_PREFIX = "needs."


def with_implied(claims: Collection[str]) -> frozenset[str]:
    return frozenset({*claims, *(name for name, row in CAPABILITIES.items() if row.implied_by in claims)})


def why_not(capability: str) -> str:
    if capability in _CIRCUMSTANCES:
        return _CIRCUMSTANCES[capability]
    return f"The backend does not claim to {CLAIMABLE[capability]} ({capability})."
