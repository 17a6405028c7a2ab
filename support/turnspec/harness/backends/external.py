"""Someone else's backend, already running or started by its command."""

import json
import re
import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from turnspec.common.loopback import is_loopback
from turnspec.harness._transports.traffic import for_the_suite
from turnspec.harness._waiting import until
from turnspec.harness.backends.backend import NO_DEADLINE, Backend
from turnspec.harness.backends.balancer import Balancer
from turnspec.harness.backends.command import Command
from turnspec.harness.backends.isolation.sandbox import Sandbox
from turnspec.harness.backends.model_provider import TargetProvider
from turnspec.harness.backends.ports import free_port
from turnspec.harness.backends.session import Session
from turnspec.harness.backends.target import Target, as_other_user, as_signed_out
from turnspec.harness.backends.tools.server import ToolServer
from turnspec.harness.backends.workspace import Workspace
from turnspec.harness.drivers.driver import Driver, Run
from turnspec.harness.errors import CannotTell, NotChecked
from turnspec.harness.history.facts import OTHER_USER, READER, Crashed, Person
from turnspec.harness.secrets import SECRETS
from turnspec.processes.interruptions import uninterrupted
from turnspec.processes.redis_server import PrivateRedis
from turnspec.processes.sweeper import swept_if_killed
from turnspec.replay import ScriptedProvider

_DYING_SECONDS = 1
_NGINX_IDLE_SECONDS = 60
_BUSY_FACTOR = 6  # times its patience, for a backend that takes connections and may only be compiling
# What the packaged scenarios call, meaning no tool of the backend's: a missing one, or the caller's.
_MADE_UP_TOOLS = {"teleport", "locate", "exec"}
_SERVED_TOOLS_IN_SCENARIOS = {"wait", "meet", "fail"}


class External(Backend):
    def __init__(self, target: Target, provider: ScriptedProvider) -> None:
        if target.debug:
            target = replace(target, patience_seconds=NO_DEADLINE, start_seconds=NO_DEADLINE)
        self._target, self._provider = target, provider
        self.has_command = bool(target.command)
        url = httpx.URL(
            target.url.replace("{port}", str(free_port())) if "{port}" in target.url else target.url
        )
        self._address, self._port = str(url.copy_with(userinfo=b"", query=None)), url.port
        self.description = target.name or f"the backend at {self._address}"
        self.claims, self.patience = target.offers(), target.patience_seconds
        self.proxy_idle_seconds = target.proxy_idle_seconds or _NGINX_IDLE_SECONDS
        self.provider_silence_seconds = target.provider_silence_seconds or 0
        self.dialects_model = target.dialects_model or self.dialects_model
        SECRETS.add(provider.key)
        SECRETS.follow(provider.keys)
        self.url = str(url)
        self._fill = partial(self._filled, port=url.port)
        self.session = Session(target, self.url, self._fill)
        self._driver = self.session.driver
        self._variables: dict[str, str] = {}
        self._ports = [free_port() for _ in range(target.replicas)] if target.replicas > 1 else [url.port]
        self._balancer: Balancer | None = None
        # A container is handed neither the proxy nor its certificate.
        self.is_guarded = self.has_command and is_loopback(target.provider_host)
        self._sandbox: Sandbox | None = None
        self._processes: list[Command] = []
        self._visitors: dict[Person, Session] = {}
        self._log_before_restart = ""
        self._cleanups = ExitStack()

    def start(self) -> None:
        if "served-tools" in self.claims:
            self.tools = ToolServer(self._target.tools_port, self._target.provider_host, self._provider.key)
            self._cleanups.callback(self.tools.close)
        if self._target.workspace:
            self.workspace = Workspace(self._target.workspace, shared=True)
            self._cleanups.enter_context(swept_if_killed(*self.workspace.own_folders))
            self._cleanups.callback(self.workspace.close)
        if not self._target.command:
            if not self._answers():
                raise CannotTell(f"Nothing answers at {self._address}. Start the backend first.")
            if not until(lambda: self._is_ready(self._port), self.patience):
                raise CannotTell(
                    f"The backend is not ready: GET {self._target.ready} gives {self._status(self._port)}."
                )
            self.session.begin()
            return
        if self._answers():
            raise CannotTell(f"Something already answers at {self._address}, before the command has run.")
        if self._target.replicas > 1 and self._port:
            self._balancer = Balancer(httpx.URL(self.url).host, self._port, [*filter(None, self._ports)])
            self._cleanups.callback(self._balancer.close)
        if self._target.redis:
            redis = PrivateRedis()
            self._cleanups.enter_context(swept_if_killed(redis.folder))
            self._cleanups.callback(redis.close)
            redis.start()
            self._variables["REDIS_URL"] = redis.url
        own = self._own_variables(self._ports[0])
        self._sandbox = Sandbox(self._target, self._provider, own, self._temporary_folder("turnspec-trust-"))
        self._cleanups.callback(self._sandbox.proxy.close)
        self._run_command(self._sandbox)

    def close(self) -> None:
        with self._cleanups:
            self._cleanups.callback(self._driver.close)
            if self._processes:
                self._kill()
                if not self._driver.http.is_closed and not until(lambda: not self._answers(), _DYING_SECONDS):
                    sys.stderr.write(
                        f"turnspec: The command was killed, but {self._address} still answers. "
                        "The backend detached itself, so you must stop it.\n"
                    )

    def driver(self) -> Driver:
        return self._driver

    def submit(self, run: Run) -> None:
        self.session.submit(run)

    def log_tail(self) -> str:
        return "\n".join(process.tail() for process in self._processes) + self._advice()

    def on_one_copy(self) -> AbstractContextManager[None]:
        return self._balancer.pinned() if self._balancer else super().on_one_copy()

    def refused_hosts(self) -> list[str]:
        return sorted(self._sandbox.proxy.policy.refused) if self._sandbox else []

    def reached_hosts(self) -> list[str]:
        return sorted(self._sandbox.proxy.policy.reached) if self._sandbox else []

    def served_names(self) -> Mapping[str, str]:
        return self._provider.served_names if isinstance(self._provider, TargetProvider) else {}

    def offered_as(self, tool: str) -> str:
        offered, served = self.opening.tools if self.opening else (), self.served_names()
        if tool in offered and tool in {self._target.tool, self._target.approval_tool}:
            return tool
        if tool in served or tool not in offered:
            return served.get(tool, tool)
        if self.tools and tool == "lookup":
            return "turnspec_lookup"  # which is not offered, and that is a set-up fault
        if tool in _MADE_UP_TOOLS or (self.tools and tool in _SERVED_TOOLS_IN_SCENARIOS):
            raise NotChecked(
                f'The backend has a tool of its own called "{tool}", which [tool] does not name.'
            )
        return tool

    def reset(self) -> None:
        if self._balancer:
            self._balancer.rewind()

    def mark_log(self) -> None:
        self._log_before_restart = ""
        for process in self._processes:
            process.mark_log()

    def recent_log(self) -> str:
        return self._log_before_restart + "".join(process.recent_log() for process in self._processes)

    def session_of(self, person: Person) -> Session:
        if person == READER:
            return self.session
        if person not in self._visitors:
            target = as_other_user(self._target) if person == OTHER_USER else as_signed_out(self._target)
            if target == self._target:
                raise NotChecked(
                    "The target gives its reader no name or login, so there is none to leave out."
                )
            session = Session(target, self.url, self._fill)
            self._cleanups.callback(session.driver.close)
            if person == OTHER_USER:
                with self.on_one_copy():
                    session.begin()
            self._visitors[person] = session
        return self._visitors[person]

    def call_that_needs_approval(self) -> tuple[str, str]:
        arguments = json.dumps(dict(self._target.approval_arguments), separators=(",", ":"))
        return (self.offered_as(tool), arguments) if (tool := self._target.approval_tool) else ("", "")

    def restart(self) -> None:
        self._visitors.clear()  # their logins may be forgotten
        if self._sandbox is None:
            raise CannotTell("The backend claims `restart`, but has no command to start it with.")
        self._kill()
        if not until(lambda: not self._answers(), self.grace):
            raise CannotTell(
                f"The command was killed, but {self._address} still answers: it must not detach."
            )
        self._log_before_restart = self.recent_log()
        self._run_command(self._sandbox)

    def heal(self) -> None:
        if self._processes and self._silent_copy() is not None:
            self.restart()

    def crash(self) -> Crashed | None:
        if (silent := self._silent_copy()) is None:
            return None
        if not self._processes:
            return Crashed(fate="The backend no longer answers")
        process = self._processes[min(silent, len(self._processes) - 1)]  # it may never have been started
        # A backend's sockets close a moment before its shell exits.
        until(lambda: process.exit_code is not None, self.grace)
        fate = "no longer answers" if process.exit_code is None else f"exited with {process.exit_code}"
        return Crashed(
            fate=f"The backend {fate}", exit_code=process.exit_code, log=process.tail() + self._advice()
        )

    def harmless_call(self, number: int) -> tuple[str, str, str]:
        if self._target.tool is None:
            return super().harmless_call(number)
        return self._target.tool, json.dumps(dict(self._target.tool_arguments), separators=(",", ":")), ""

    def _run_command(self, sandbox: Sandbox) -> None:
        """Copies start one after another, since each may install or migrate in the same folder."""
        target = self._target
        sandbox.proxy.backend_is_starting()
        self._processes = []
        for number, port in enumerate(self._ports, 1):
            name = f"Copy {number} of the backend" if self._balancer else "The backend"
            command = [self._filled(word, port) for word in target.command]
            environment = sandbox.environment_with(self._own_variables(port))
            with uninterrupted():
                process = Command(
                    name, command, folder=target.folder, environment=environment, has_terminal=target.debug
                )
                self._processes.append(process)
            try:
                process.await_start(partial(self._is_ready, port), target.start_seconds)
            except CannotTell as failure:
                raise CannotTell(f"{failure}{self._advice()}") from failure
        sandbox.proxy.backend_is_ready()
        with self.on_one_copy():
            self.session.begin()

    def _kill(self) -> None:
        for process in self._processes:
            process.kill(descendants=True)

    def _own_variables(self, port: int | None) -> dict[str, str]:
        given = {name: self._filled(text, port) for name, text in self._target.environment.items()}
        return ({"PORT": str(port)} if port else {}) | self._variables | given

    def _advice(self) -> str:
        return self._sandbox.advice(self.recent_log()) if self._sandbox else ""

    def _filled(self, text: str, port: int | None) -> str:
        provider = self._provider
        known = {"provider": provider.url, "providerKey": provider.key, "port": port or ""}
        known["providerPort"] = httpx.URL(provider.url).port or ""
        known |= {"tools": self.tools.tools_url, "mcp": self.tools.mcp_url} if self.tools else {}
        known |= {"scratch": str(self._scratch)} if "{scratch}" in text else {}
        return re.sub(r"\{(\w+)\}", lambda found: str(known.get(found[1], found[0])), text)

    @cached_property
    def _scratch(self) -> Path:
        """A folder for the command's files, which outlasts a restart but not the run."""
        return self._temporary_folder("turnspec-scratch-")

    def _temporary_folder(self, prefix: str) -> Path:
        folder = TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True)
        self._cleanups.enter_context(swept_if_killed(Path(folder.name)))
        return Path(self._cleanups.enter_context(folder))

    def _answers(self) -> bool:
        return any(map(self._status, self._ports))

    def _silent_copy(self) -> int | None:
        return next((at for at, port in enumerate(self._ports) if not self._status(port, _BUSY_FACTOR)), None)

    def _is_ready(self, port: int | None) -> bool:
        status = self._status(port)
        return httpx.codes.is_success(status) if self._target.ready else bool(status)

    def _status(self, port: int | None, factor: int = 1) -> int:
        """0 if nothing answers."""
        timeout = httpx.Timeout(self._target.patience_seconds, read=factor * self._target.patience_seconds)
        request = self._driver.http.build_request("GET", self._target.ready or "", timeout=timeout)
        if request.url.port == self._port:  # past the balancer, where it would take a scenario's turn
            request.url = request.url.copy_with(port=port)
        try:
            with (
                for_the_suite("see whether the backend is running"),
                closing(self._driver.http.send(request, stream=True)) as reply,
            ):
                return reply.status_code
        except httpx.TransportError:
            return 0
