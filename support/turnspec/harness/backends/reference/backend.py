"""The reference pipeline as the backend under test. A scenario's settings pick, or start, a cluster."""

import os
import sqlite3
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import psutil
from dotenv import dotenv_values

from turnspec.common.env_files import check_env_files
from turnspec.common.suite_files import SUITE
from turnspec.harness.backends.backend import Backend, connect, provider_variables
from turnspec.harness.backends.reference.cluster import Cluster
from turnspec.harness.backends.reference.convex import ConvexDeployment
from turnspec.harness.backends.session import Session
from turnspec.harness.backends.target import Target
from turnspec.harness.backends.tools.server import ToolServer
from turnspec.harness.backends.workspace import Workspace
from turnspec.harness.capabilities import CLAIMABLE
from turnspec.harness.drivers.contract import ContractDriver
from turnspec.harness.errors import CannotTell
from turnspec.harness.history.facts import OTHER_USER, READER, Crashed, Person
from turnspec.harness.secrets import SECRETS
from turnspec.processes.forker_start import take_forker
from turnspec.processes.redis_server import PrivateRedis

_THEIR_SETTINGS = ("TURNSPEC_", "OPENAI_", "ANTHROPIC_", "REDIS_URL", "CONVEX_")
_USER_HEADER = "x-turnspec-user"


def pipeline_variables() -> dict[str, str]:
    """The environment over `.env.local` over `.env`, as the pipeline itself would read them."""
    check_env_files(Path(), lambda name: name.upper().startswith(_THEIR_SETTINGS))
    files = [dotenv_values(name, encoding="utf-8-sig") for name in (".env", ".env.local")]
    sources: list[Mapping[str, str | None]] = [*files, os.environ]
    given = ((name, (value or "").strip()) for each in sources for name, value in each.items())
    return {name.upper(): value for name, value in given if value}


class Reference(Backend):
    description = "the reference pipeline"
    patience = proxy_idle_seconds = 20.0  # a scenario sets its limits short, so patience stands in for them

    def __init__(self, provider_url: str, settings: Mapping[str, str]) -> None:
        outside = pipeline_variables() | dict(settings)
        self.convex = ConvexDeployment.named_by(outside)
        self.claims = frozenset({*CLAIMABLE, "reference"})
        self._their_redis = outside.get("REDIS_URL")
        if "TURNSPEC_KEY_PREFIX" in settings and (self._their_redis or self.convex):
            raise CannotTell(
                "On your Redis or Convex the harness takes a prefix of its own, since it removes all that is "
                "under it: leave out TURNSPEC_KEY_PREFIX."
            )
        found = (urlsplit(self._their_redis or "").password, self.convex.key if self.convex else None)
        self._api_key = uuid4().hex
        SECRETS.add(*found, self._api_key)
        SECRETS.add_fields(settings)
        self._standing = {**provider_variables(provider_url), **settings}
        self._settings: dict[str, str] = {}
        self._clusters: dict[frozenset[tuple[str, str]], Cluster] = {}
        self._in_use: Cluster | None = None
        self._redis_url = self._their_redis or ""
        self._fragile_redis: PrivateRedis | None = None
        self.store_lock: sqlite3.Connection | None = None
        self._driver = ContractDriver(connect("", {}, self.patience), {}, {})
        self._cleanups = ExitStack()

    def start(self) -> None:
        self._forker = take_forker()
        self._cleanups.callback(self._forker.close)
        self._folder = self._forker.own_folder()
        self.tools = ToolServer()
        self._cleanups.callback(self.tools.close)
        self._standing["SCENARIO_TOOLS_URL"] = self.tools.tools_url
        self._cleanups.callback(self._driver.http.close)
        self.workspace = Workspace(self._folder / "workspace", shared=False)
        self._cleanups.callback(self.workspace.close)
        if not self._their_redis:
            self._redis_url = self._start_redis(None).url
        self.driver()
        self.store = self.convex.describe() if self.convex else "SQLite"
        self.reset()

    def close(self) -> None:
        self._cleanups.close()

    def configure(self, **settings: str) -> None:
        """Environment variables for the pipeline that this scenario will use."""
        if self._in_use and settings.items() - self._settings.items():
            raise CannotTell("This step changes the pipeline's settings, so it must come before any other.")
        self._settings |= settings

    def require_key(self) -> None:
        self.configure(TURNSPEC_API_KEY=self._api_key)

    def fragile_redis(self) -> PrivateRedis:
        """Moves the scenario to a Redis and a store that it may take down, and that hold nothing else."""
        self._fragile_redis = self._fragile_redis or self._start_redis(self._folder / "redis")
        self.configure(REDIS_URL=self._fragile_redis.url, CONVEX_URL="", CONVEX_DEPLOY_KEY="")
        return self._fragile_redis

    @property
    def cluster(self) -> Cluster:
        if self._in_use is None:
            key = frozenset(self._settings.items())
            self._in_use = self._clusters[key] = self._clusters.get(key) or self._new_cluster()
            self._in_use.restore()
        self._in_use.await_ready()
        return self._in_use

    def driver(self) -> ContractDriver:
        cluster, http = self.cluster, self._driver.http
        http.base_url = cluster.servers[0].url
        http.headers.pop("authorization", None)
        if key := cluster.environment.get("TURNSPEC_API_KEY"):
            http.headers["authorization"] = f"Bearer {key}"
        return self._driver

    def sign_in(self) -> None:
        self._driver.http.headers[_USER_HEADER] = READER

    def session_of(self, person: Person) -> Session:
        http = self.driver().http
        kept = ("authorization", _USER_HEADER) if person == READER else ("authorization",)
        headers = {name: http.headers[name] for name in kept if name in http.headers}
        headers |= {_USER_HEADER: person} if person == OTHER_USER else {}
        target = Target(url=str(http.base_url), headers=headers, patience_seconds=self.patience)
        session = Session(target, target.url)
        self._cleanups.callback(session.driver.http.close)
        return session

    def call_that_needs_approval(self) -> tuple[str, str]:
        return "refund", '{"order":"A17"}'

    def restart(self) -> None:
        for process in self.cluster.processes:
            process.kill()
        self.pass_lease()
        self.cluster.restore()

    def pass_lease(self) -> None:
        """Winds every deadline in Redis back by one lease, as if that long had gone by."""
        cluster = self.cluster
        lease_ms = float(cluster.environment.get("TURNSPEC_LEASE_SECONDS", 10)) * 1000
        wind = "for _, id in ipairs(redis.call('ZRANGE', KEYS[1], 0, -1)) do "
        wind += "redis.call('ZINCRBY', KEYS[1], ARGV[1], id) end"
        for deadlines in ("leases", "unstored", "workers"):
            cluster.redis.eval(wind, 1, f"{cluster.prefix}:{deadlines}", -lease_ms)

    def release_store(self) -> None:
        if self.store_lock:
            self.store_lock.close()
            self.store_lock = None

    def heal(self) -> None:
        self.release_store()
        if self._fragile_redis and not self._fragile_redis.running:
            self._fragile_redis.start()
        if self._in_use:
            self._in_use.restore()

    def reset(self) -> None:
        self._driver.http.headers.pop(_USER_HEADER, None)
        self._settings, self._in_use = {}, None

    def crash(self) -> Crashed | None:
        for process in self._in_use.processes if self._in_use else []:
            if (code := process.exit_code or 0) > 0:
                return Crashed(fate=f"{process.name} exited with {code}", exit_code=code, log=process.tail())
        return None

    def mark_log(self) -> None:
        for process in (process for cluster in self._clusters.values() for process in cluster.processes):
            process.mark_log()

    def recent_log(self) -> str:
        return "".join(process.recent_log() for process in (self._in_use.processes if self._in_use else []))

    def bytes_read(self) -> int:
        """The kernel's count is Linux's alone, and misses Convex's client."""
        processes = self.cluster.processes if psutil.LINUX and not self.convex else []
        return sum(psutil.Process(each.pid).io_counters().read_chars for each in processes)

    def environment(self) -> dict[str, str]:
        """For a new deployment with this scenario's settings, which shares no keys with any other."""
        inherited = {
            name: text for name, text in os.environ.items() if not name.upper().startswith(_THEIR_SETTINGS)
        }
        first_and_private = not (self._clusters or self._their_redis or self.convex)
        # The caller's own modules stay importable, though the processes run in a folder of their own.
        paths = [str(SUITE / "fixtures"), *filter(None, inherited.get("PYTHONPATH", "").split(os.pathsep))]
        if {"TURNSPEC_TOOLS", "TURNSPEC_MODEL_FACTORY"} & self._standing.keys():
            paths += [*sys.path, str(Path.cwd())]
        return {
            **inherited,
            "PYTHONPATH": os.pathsep.join(str(Path(path).absolute()) for path in paths),
            "NO_PROXY": ",".join(filter(None, ["127.0.0.1", inherited.pop("NO_PROXY", "")])),
            "REDIS_URL": self._redis_url,
            "TURNSPEC_KEY_PREFIX": "codex" if first_and_private else f"turnspec-{uuid4().hex[:12]}",
            "TURNSPEC_WORKSPACE": str(self._folder / "workspace"),
            "TURNSPEC_TOOLS": "scenario_tools:TOOLS",
            **({"CONVEX_URL": self.convex.url, "CONVEX_DEPLOY_KEY": self.convex.key} if self.convex else {}),
            **self._standing,
            **self._settings,
        }

    def _new_cluster(self) -> Cluster:
        cluster = Cluster(self._forker, self._folder / f"cluster-{len(self._clusters)}", self.environment())
        self._cleanups.callback(self._dismantle, cluster)
        return cluster

    def _dismantle(self, cluster: Cluster) -> None:
        served = any("Serving on" in server.process.log() for server in cluster.servers)
        cluster.close()
        if cluster.environment["REDIS_URL"] == self._their_redis:
            cluster.remove_keys()
        if served and self.convex and cluster.environment["CONVEX_URL"]:
            self.convex.remove(cluster.prefix)

    def _start_redis(self, data: Path | None) -> PrivateRedis:
        redis = PrivateRedis(data)
        self._cleanups.callback(redis.close)
        (self._forker.folder / redis.folder.name).symlink_to(redis.folder)  # should we be killed
        redis.start()
        return redis
