"""The Convex deployment that the reference pipeline stores its runs in, seen from outside the pipeline."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import httpx

from turnspec.harness.errors import CannotTell

_SECONDS = 30
_VARIABLES = (("CONVEX_URL", "CONVEX_DEPLOY_KEY"), ("CONVEX_SELF_HOSTED_URL", "CONVEX_SELF_HOSTED_ADMIN_KEY"))


@dataclass(frozen=True)
class ConvexDeployment:
    url: str
    key: str = field(repr=False)

    @classmethod
    def named_by(cls, environment: Mapping[str, str]) -> Self | None:
        url, key = (
            next((value for name in names if (value := environment.get(name, "").strip())), "")
            for names in zip(*_VARIABLES, strict=True)
        )
        return cls(url.rstrip("/"), key) if url else None

    def describe(self) -> str:
        """For the report, which must never pass a stand-in off as the real thing."""
        if httpx.get(f"{self.url}/version", timeout=_SECONDS).headers.get("server") == "convex-test":
            return "Convex functions under convex-test, not a real deployment"
        return f"Convex, the deployment at {httpx.URL(self.url).host}"

    def stored_run(self, run_id: str, namespace: str) -> dict[str, Any] | None:
        run: dict[str, Any] | None = self._call(
            "query", "messages:getByRunId", runId=run_id, namespace=namespace
        )
        return run

    def remove(self, namespace: str) -> None:
        done = False
        while not done:
            done = self._call("mutation", "store:clear", namespace=namespace)

    def _call(self, kind: str, path: str, **args: str) -> Any:
        reply = httpx.post(
            f"{self.url}/api/{kind}",
            json={"path": path, "args": args, "format": "json"},
            headers={"Authorization": f"Convex {self.key}"},
            timeout=_SECONDS,
        )
        if reply.is_error or (result := reply.json())["status"] != "success":
            raise CannotTell(f"Convex answered {path} with HTTP {reply.status_code}: {reply.text[:300]}")
        return result["value"]
