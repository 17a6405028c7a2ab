"""Someone else's backend, already running or started by its command."""

import json
import os

import httpx

from turnspec.harness._backend import Backend, connect, provider_variables
from turnspec.harness._driver import Driver
from turnspec.harness._errors import CannotTell
from turnspec.harness._process import Process
from turnspec.harness._target import Target
from turnspec.harness._waiting import until
from turnspec.harness._workspace import Workspace


class External(Backend):
    def __init__(self, target: Target, provider_url: str) -> None:
        self._target, self._provider_url = target, provider_url
        self._address = str(httpx.URL(target.url).copy_with(userinfo=b"", query=None))
        self.description = target.name or f"the backend at {self._address}"
        self.claims, self.patience = target.claims(), target.patience_seconds
        self.secrets = [value.split()[-1] for value in target.headers.values() if value.strip()]
        self._driver = target.driver(connect(target.url, target.headers, self.patience), target.routes)
        self._process: Process | None = None

    def start(self) -> None:
        if self._target.workspace:
            self.workspace = Workspace(self._target.workspace, shared=True)
        if self._target.command:
            if self._answers():
                raise CannotTell(f"Something already answers at {self._address}, before the command has run.")
            self._run_command()
        elif not self._answers():
            raise CannotTell(f"Nothing answers at {self._address}. Start the backend first.")

    def close(self) -> None:
        self._driver.http.close()
        if self._process:
            self._process.kill(descendants=True)
        if self.workspace:
            self.workspace.close()

    def driver(self) -> Driver:
        return self._driver

    def restart(self) -> None:
        if self._process is None:
            raise CannotTell("The backend claims `restart`, but has no command to start it with.")
        self._process.kill(descendants=True)
        until(lambda: not self._answers(), self.patience)
        self._run_command()

    def heal(self) -> None:
        if self._process and self._process.exit_code is not None:
            self.restart()

    def obituary(self) -> str:
        return self._process.tail() if self._process and self._process.exit_code is not None else ""

    def harmless_call(self) -> tuple[str, str]:
        if self._target.tool is None:
            return super().harmless_call()
        return self._target.tool, json.dumps(dict(self._target.tool_arguments), separators=(",", ":"))

    def _run_command(self) -> None:
        target = self._target
        own = {name: text.replace("{provider}", self._provider_url) for name, text in target.environment.items()}
        environment = {**os.environ, **provider_variables(self._provider_url), **own}
        self._process = Process("The backend", target.command, folder=target.folder, environment=environment)
        self._process.await_start(self._answers, target.start_seconds)

    def _answers(self) -> bool:
        try:
            with self._driver.http.stream("GET", ""):
                return True
        except httpx.TransportError:
            return False
