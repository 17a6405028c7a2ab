"""A backend under test, as a scenario sees it."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import httpx

from turnspec.harness._transports.client import BoundedClient
from turnspec.harness.backends.tools.server import ToolServer
from turnspec.harness.backends.tools.toolbox import SPECS, looked_up
from turnspec.harness.backends.workspace import Workspace
from turnspec.harness.capabilities import why_not
from turnspec.harness.drivers.driver import USUAL_MODEL, Driver, Run
from turnspec.harness.errors import NotChecked
from turnspec.harness.history._history import Opening
from turnspec.harness.history.facts import Crashed, Person, ToolRan
from turnspec.harness.page.browser import find_browser

if TYPE_CHECKING:
    from turnspec.harness.backends.session import Session

NO_DEADLINE = 24 * 3600  # seconds of patience with a backend that is being debugged
_USUAL_GRACE = 10


class Backend(ABC):
    description: str
    store: str | None = None
    claims: frozenset[str]
    patience: float  # seconds to wait for anything that a promise says will happen
    proxy_idle_seconds: float  # after which the proxy in front hangs up on a quiet stream
    provider_silence_seconds: float = 0  # after which it gives up on its provider
    dialects_model = USUAL_MODEL
    workspace: Workspace | None = None
    tools: ToolServer | None = None  # if the backend offers the model those that the suite serves
    is_guarded = False  # whether the suite started it behind its proxy
    opening: Opening | None = None
    sends_no_history = False  # whether a follow-up in the opening conversation reached the model alone
    holds_back = 0  # the most characters that it has kept from a reader while the model paused
    said_before: frozenset[str] = frozenset()  # in earlier scenarios

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def driver(self) -> Driver:
        """Connected to a backend that is ready."""

    @abstractmethod
    def restart(self) -> None:
        """Kills every process outright, and starts them again."""

    @abstractmethod
    def heal(self) -> None:
        """Undoes the faults of a scenario, so that its conversations can be removed."""

    @abstractmethod
    def session_of(self, person: Person) -> "Session": ...

    @abstractmethod
    def call_that_needs_approval(self) -> tuple[str, str]:
        """Its name and its arguments, which are empty if the backend has no such tool."""

    @cached_property
    def known_faults(self) -> set[str]:
        """What the suite has waited for in vain, and need not wait so long for again."""
        return set()

    @property
    def grace(self) -> float:
        """Seconds to wait for something that need never happen."""
        return self.patience if self.patience < NO_DEADLINE else _USUAL_GRACE

    def on_one_copy(self) -> AbstractContextManager[None]:
        """Meanwhile every request goes to the same one of its replicas."""
        return nullcontext()

    def reserve(self) -> None:  # noqa: B027 - a scenario that is played alone has them already
        """Waits until the served tools and the workspace are this scenario's alone."""

    def sign_in(self) -> None:  # noqa: B027 - a target's reader is whoever its file says
        """Gives the reader a name, until the scenario is over."""

    def submit(self, run: Run) -> None:
        self.driver().submit(run)

    def reset(self) -> None:  # noqa: B027 - most backends have nothing to forget
        """Forgets the settings of a scenario."""

    def mark_log(self) -> None:  # noqa: B027 - a backend that is already running keeps its log to itself
        """Notes where a scenario's part of the log begins."""

    def recent_log(self) -> str:
        """What it has logged since the mark."""
        return ""

    def crash(self) -> Crashed | None:
        """What became of any process that has exited by itself."""
        return None

    def refused_hosts(self) -> list[str]:
        """Those that the suite's proxy has refused it so far in this run."""
        return []

    def reached_hosts(self) -> list[str]:
        """Those in `allow_hosts` that it has really reached since it was ready."""
        return []

    def served_names(self) -> Mapping[str, str]:
        """The name that the model knows each served tool by. An MCP client may put its server's in front."""
        return {spec.name: spec.name for spec in SPECS} if self.tools else {}

    def tool_runs(self) -> list[ToolRan]:
        """What has happened to the served tools since this was last called."""
        runs, names = self.tools.runs() if self.tools else [], self.served_names()
        return [replace(run, name=names.get(run.name, run.name)) for run in runs]

    def offered_as(self, tool: str) -> str:
        """The name for the model to call. Raises NotChecked if that would run a tool that nobody named."""
        return self.served_names().get(tool, tool)

    def watches(self, tool: str) -> bool:
        return tool in self.served_names().values()

    def bytes_read(self) -> int:
        """By the backend's processes, from files and sockets. 0 where they cannot be counted."""
        return 0

    def offers(self, capability: str) -> bool:
        return find_browser() is not None if capability == "browser" else capability in self.claims

    def harmless_call(self, number: int) -> tuple[str, str, str]:
        """A call that should succeed: its name, its arguments, and any words sure to be in its result."""
        if self.tools and not self.workspace:
            return (
                self.offered_as("lookup"),
                json.dumps({"topic": f"topic {number}"}),
                looked_up(f"topic {number}"),
            )
        if not self.workspace:  # a `readFile` of its own was never named
            raise NotChecked(why_not("tools"))
        name, words = (f"copies/{number}.md", f"This is copy {number}.") if number else ("README.md", "")
        if number:
            self.workspace.write(name, f"{self.workspace.read('README.md')}\n{words}\n")
        return (
            "readFile",
            json.dumps({"filePath": self.workspace.relative(name)}, separators=(",", ":")),
            words,
        )


def provider_variables(provider_url: str, key: str = "scripted-model") -> dict[str, str]:
    """All that the reference pipeline needs to call the scripted provider, whatever keys are set outside."""
    return {
        "OPENAI_BASE_URL": f"{provider_url}/v1",
        "ANTHROPIC_BASE_URL": provider_url,
        "OPENAI_API_KEY": key,
        "ANTHROPIC_API_KEY": key,
    }


def connect(url: str, headers: Mapping[str, str], seconds: float, *, reuse: bool = True) -> httpx.Client:
    transport = httpx.HTTPTransport(
        limits=httpx.Limits(
            max_connections=None, max_keepalive_connections=None if reuse else 0, keepalive_expiry=1
        ),
        verify=url.startswith("https"),  # loading certificates takes longer than most scenarios
        trust_env=False,
    )
    return BoundedClient(transport, base_url=url, headers=headers, timeout=seconds, trust_env=False)
