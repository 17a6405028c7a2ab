"""Who may call the API.

With a key, the key decides. Without one, the server trusts this machine's programs and no web page: a page on
another origin sends an Origin header, and one that points its own name at loopback sends that name as Host.
"""

import hmac
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers, QueryParams
from starlette.types import ASGIApp, Receive, Scope, Send

from turnspec.common.loopback import is_loopback
from turnspec.pipeline._api.replies import ApiError
from turnspec.pipeline.settings import Settings, reveal

STREAM_PATH = "/api/v2/stream/"


def new_salt() -> str:
    """It ends a run's fingerprint and its token, so that a later run of the same id has another token."""
    return f".{secrets.token_hex(8)}"


def stream_token(key: str, run_id: str, salted: str) -> str:
    """`salted` is the run's fingerprint or its token. Runs stored by earlier releases have no salt."""
    salt = "".join(salted.partition(".")[1:])
    return hmac.digest(key.encode(), f"stream:{run_id}{salt}".encode(), "sha256")[:16].hex() + salt


def is_token(given: str, key: str, run_id: str) -> bool:
    """Whether it was issued for some run of this id. `require_streamable` says whether for this one."""
    return _same(given, stream_token(key, run_id, given))


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._key, self._origins = app, reveal(settings.api_key), settings.cors_origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http" and (path := scope["path"].removeprefix(scope["root_path"])) != "/health":
            headers = Headers(scope=scope)
            if self._key:
                refusal = _check_key(self._key, path, headers, scope)
            else:
                refusal = self._check_origin(headers, (scope.get("server") or ["localhost"])[0])
        await (refusal.reply() if refusal else self._app)(scope, receive, send)

    def _check_origin(self, headers: Headers, reached: str) -> ApiError | None:
        """`reached` is the socket's own address, or the name made up by a test client that has no socket."""
        host, origin = headers.get("host", "localhost"), headers.get("origin")
        if _is_address(reached) and not is_loopback(reached):
            message = f"Requests that arrive at {reached} need TURNSPEC_API_KEY to be set."
            return ApiError(403, "forbidden_host", message)
        if not is_loopback(name := _name(host)) and name != reached:
            return ApiError(
                403, "forbidden_host", f"Requests for the host {host} need TURNSPEC_API_KEY to be set."
            )
        if origin not in {None, f"http://{host}", *self._origins} and "*" not in self._origins:
            return ApiError(403, "forbidden_origin", f"The origin {origin} is not in TURNSPEC_CORS_ORIGINS.")
        return None


def _check_key(key: str, path: str, headers: Headers, scope: Scope) -> ApiError | None:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if _same(given.strip() if scheme.lower() == "bearer" else headers.get("x-api-key", ""), key):
        return None
    if path.startswith(STREAM_PATH):
        token = QueryParams(scope["query_string"]).get("token", "")
        if is_token(token, key, path.removeprefix(STREAM_PATH)):
            return None
    message = "The API key is missing or wrong. Send it as `Authorization: Bearer KEY`."
    return ApiError(401, "unauthorized", message, {"www-authenticate": "Bearer"})


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())


def _is_address(host: str) -> bool:
    return ":" in host or host.replace(".", "").isdecimal()


def _name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
