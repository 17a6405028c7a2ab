"""The proxy that the environment names for a provider, read as curl reads it."""

import re
from base64 import b64encode
from typing import NamedTuple
from urllib.request import getproxies, proxy_bypass

from yarl import URL

from turnspec.providers.stream import ProviderError

_LOOPBACK = frozenset({"127.0.0.1", "localhost", "::1"})


class Proxy(NamedTuple):
    variable: str
    url: URL


def proxy_for(address: str) -> Proxy | None:
    """Messages name the variable and never quote it, since it may hold a password."""
    target = URL(address)
    if target.host in _LOOPBACK or proxy_bypass(f"{target.host}:{target.port}"):
        return None
    named = {kind: text.strip() for kind, text in getproxies().items()}
    if (kind := next((kind for kind in (target.scheme, "all") if named.get(kind)), None)) is None:
        return None
    variable, text = f"{kind.upper()}_PROXY", named[kind]
    if text.lower().startswith("socks") and "://" in text:
        advice = "name an HTTP one in HTTPS_PROXY, or put the provider's host in NO_PROXY"
        raise ProviderError("provider_not_configured", f"{variable} names a SOCKS proxy: {advice}")
    if (url := _parsed(text if "://" in text else f"http://{text}")) is None:
        form = "http://user:password@host:port, with any / ? or # in the password percent-encoded"
        raise ProviderError("provider_not_configured", f"{variable} is not valid: it looks like {form}")
    return Proxy(variable, url)


def without_passwords(text: str, *urls: URL) -> str:
    """Hides the passwords of these URLs in each form that an error or a proxy's own page may quote."""
    for url in urls:
        if url.password and url.raw_password:
            header = b64encode(f"{url.user or ''}:{url.password}".encode("latin-1", "replace")).decode()
            forms = "|".join(map(re.escape, (header, url.raw_password, url.password)))
            text = re.sub(rf"(?<![A-Za-z])(?:{forms})(?![A-Za-z])", "[password]", text)
    return text


def _parsed(text: str) -> URL | None:
    try:
        url = URL(text)
        f"{url.user}{url.password}".encode("latin-1")  # as the header that carries them is
    except ValueError:
        return None
    # An unescaped / ? or # ends the address early, and part of the password would pass for the port.
    whole = url.path == "/" and not url.query_string and not url.fragment
    return url if whole and url.host and url.scheme in {"http", "https"} else None
