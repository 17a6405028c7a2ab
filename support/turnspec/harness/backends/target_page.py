"""The driver for a turnspec.toml whose protocol is "page"."""

from collections.abc import Collection, Mapping
from typing import Any

from turnspec.harness.backends.isolation.hosts import HostPolicy
from turnspec.harness.page.driver import PageDriver


def page_driver(
    controls: Mapping[str, Any], allow_hosts: list[str], capabilities: Collection[str] = ()
) -> type[PageDriver]:
    """The page may reach the hosts that its backend may."""
    (policy := HostPolicy(allow_hosts)).is_ready = True
    reopens = "store" in map(str.lower, capabilities)
    described = {"controls": controls, "permits": policy.permits, "reopens": reopens}
    return type("PageDriver", (PageDriver,), described | {"__module__": __name__})
