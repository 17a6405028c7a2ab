"""What an HTTP status in place of a stream means, and whether to try again."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from turnspec.providers.stream import ProviderError

_CODES = {401: "provider_auth", 403: "provider_auth", 429: "provider_rate_limited"}
TOO_LONG = "context_too_long"
# Few servers have a code for it, and each has its own words.
_TOO_LONG_WORDS = re.compile(
    r"context_length_exceeded|string_above_max_length|request_too_large|(prompt|input) is too long"
    r"|maximum (context|model|prompt) length|exceeds? (the )?(available )?context"
    r"|input token count.{0,40}exceeds",
    re.IGNORECASE,
)


def says_too_long(error: str) -> bool:
    return bool(_TOO_LONG_WORDS.search(error))


def rejection(status: int, headers: Mapping[str, str], body: str) -> ProviderError:
    code = _CODES.get(status, "provider_unavailable" if status >= 500 else "provider_rejected")
    if status == 413 or (code == "provider_rejected" and says_too_long(body)):
        code = TOO_LONG
    # An empty account is a 429 too, and waiting does not fill it.
    passing = (status in {408, 409, 429} or status >= 500) and "insufficient_quota" not in body
    retryable = {"true": True, "false": False}.get(headers.get("x-should-retry", ""), passing)
    message = f"The provider answered {status}: {_reason(body):.500}"
    return ProviderError(code, message, retryable=retryable, retry_after=_retry_after(headers))


def _reason(body: str) -> str:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        return str(json.loads(body)["error"]["message"])
    return " ".join(body.split()) or "no reason given"


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError):
            return max(0.0, float(headers.get(name, "")) / per_second)
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    return None
