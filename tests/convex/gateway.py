"""Starts gateway.mjs, which runs the project's Convex functions under convex-test, and steers it."""

import json
import os
import secrets
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from turnspec.common.suite_files import SUITE
from turnspec.harness.backends.reference.convex import ConvexDeployment
from turnspec.processes.locks import locked

HERE = Path(__file__).parent
NODE_MODULES = HERE / "node_modules"


def install():
    """Fetch the npm packages, unless the pinned versions are there."""
    if not (shutil.which("node") and shutil.which("npm")):
        raise RuntimeError("The Convex tests need Node.js 20 or later, with npm, on PATH")
    manifest = HERE / "package.json"
    pinned = json.loads(manifest.read_text())["devDependencies"]
    with locked(manifest):
        if any(_installed(name) != version for name, version in pinned.items()):
            flags = ["--include=dev", "--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund"]
            subprocess.run(["npm", "install", *flags], cwd=HERE, check=True)


def _installed(name):
    manifest = NODE_MODULES / name / "package.json"
    return json.loads(manifest.read_text())["version"] if manifest.exists() else None


@dataclass(frozen=True)
class Gateway:
    url: str
    key: str
    http: httpx.Client

    def inject(self, fault, *, on=None, times=None, after=0):
        """Fail calls until `recover`, or so many times, once `after` of them have passed.

        `fault` is an HTTP status, "lost reply" (the call runs), "silence" (it runs at `recover`) or
        "not pushed". `on` is "query", "mutation" or a function's path.
        """
        self.control("inject", fault=fault, on=on, times=times, after=after)

    def recover(self):
        self.control("recover")

    def calls(self, kind=None):
        return [call for call in self.control("calls") if kind in {None, call["kind"]}]

    def rows(self, namespace):
        """How many rows each table holds. Empty tables are left out."""
        return self.control("census", namespace=namespace)

    def control(self, name, **args):
        return self.http.post(f"/control/{name}", json=args).raise_for_status().json()


@contextmanager
def running_gateway(functions=SUITE / "support" / "convex"):
    install()
    key = f"test|{secrets.token_hex(16)}"
    with subprocess.Popen(
        ["node", HERE / "gateway.mjs", functions],
        env=os.environ | {"GATEWAY_KEY": key},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        if not (url := process.stdout.readline().strip()):
            raise RuntimeError("The Convex gateway did not start; its error is above")
        with httpx.Client(base_url=url, trust_env=False, timeout=30) as http:
            yield Gateway(url, key, http)


@contextmanager
def named_or_gateway():
    """The deployment that the environment names, or else convex-test."""
    if named := ConvexDeployment.named_by(os.environ):
        yield named
    else:
        with running_gateway() as gateway:
            yield ConvexDeployment(gateway.url, gateway.key)
