"""The user's own proxy, which carries whatever the suite's lets out."""

from base64 import b64encode
from collections.abc import Mapping
from urllib.request import getproxies, proxy_bypass_environment  # type: ignore[attr-defined]

import httpx

from turnspec.common.urls import is_web_address
from turnspec.harness.backends.isolation.hosts import is_this_machine


class UnusableProxy(OSError):
    """Its message names the variable and never quotes it, since it may hold a password."""


def upstream_for(scheme: str, host: str, port: int, own: Mapping[str, str]) -> httpx.URL | None:
    """`own` is the target's [environment], which counts for more than the shell's."""
    stated = {name[:-6].lower(): text for name, text in own.items() if name.lower().endswith("_proxy")}
    proxies = getproxies() | stated
    kind = next((kind for kind in (scheme, "all") if proxies.get(kind)), None)
    if kind is None or is_this_machine(host) or proxy_bypass_environment(f"{host}:{port}", proxies):
        return None
    address = proxies[kind].strip()
    address = address if "://" in address else f"http://{address}"
    if not is_web_address(address):
        raise UnusableProxy(f"{kind.upper()}_PROXY must name an HTTP proxy, as http://host:port")
    return httpx.URL(address)


def credentials_for(proxy: httpx.URL) -> list[str]:
    pair = b64encode(f"{proxy.username}:{proxy.password}".encode()).decode()
    return [f"Proxy-Authorization: Basic {pair}"] if proxy.userinfo else []
