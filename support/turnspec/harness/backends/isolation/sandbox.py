"""A command's clean environment and its proxy, put together. Both outlast a restart."""

import json
from collections.abc import Mapping
from pathlib import Path

import httpx

from turnspec.harness.backends.isolation.environment import clean_environment, withheld_in
from turnspec.harness.backends.isolation.proxy import Proxy
from turnspec.harness.backends.logs import breakpoint_advice
from turnspec.harness.backends.target import Target
from turnspec.replay import ScriptedProvider

_NODE_PRELOAD = json.dumps(str(Path(__file__).with_name("node_preload.cjs")), ensure_ascii=False)


class Sandbox:
    """`own` holds the target's [environment], and `folder` gets the certificates."""

    def __init__(
        self, target: Target, provider: ScriptedProvider, own: Mapping[str, str], folder: Path
    ) -> None:
        from turnspec.harness.backends.isolation.authority import Authority  # noqa: PLC0415 - slow to import

        self._own = own
        self.environment = clean_environment(target, provider.url, provider.key, own)
        folder.chmod(0o755)  # the command may run its server as another user
        authority = Authority(folder)
        self.environment |= authority.trust(self.environment, target.folder or Path.cwd())
        self.proxy = Proxy(provider.url, authority, target.allow_hosts, own)
        direct = ",".join(dict.fromkeys(["localhost", "127.0.0.1", "::1", httpx.URL(provider.url).host]))
        for name, text in {"http": self.proxy.url, "https": self.proxy.url, "no": direct}.items():
            self.environment[f"{name}_proxy"] = self.environment[f"{name.upper()}_PROXY"] = text
        self.environment["NODE_OPTIONS"] = f"--require {_NODE_PRELOAD} {own.get('NODE_OPTIONS', '')}".strip()
        self.environment["TURNSPEC_PROXY_PORT"] = str(httpx.URL(self.proxy.url).port)

    def environment_with(self, own: Mapping[str, str]) -> dict[str, str]:
        """For a replica, whose own variables differ from the first one's by their port."""
        unchanged = (name for name in own if self.environment[name] == self._own[name])  # by the sandbox
        return self.environment | {name: own[name] for name in unchanged}

    def advice(self, log: str) -> str:
        """Lines on what the command was denied, for a message that says that it failed."""
        advice = f"\n{breakpoint_advice(log)}".rstrip()
        if names := withheld_in(log, self.environment):
            advice += (
                f"\nIts output mentions {', '.join(names)}, which it does not get from your shell. "
                f'Give it a harmless value under [environment], or yours with {names[0]} = "${{{names[0]}}}".'
            )
        if hosts := sorted(self.proxy.policy.refused):
            advice += f"\nIts calls to {', '.join(hosts)} were refused. See allow_hosts."
        return advice
