"""From REDIS_URL to connections."""

import re
from collections.abc import Callable
from typing import Any

from redis.asyncio import ConnectionPool
from redis.asyncio.connection import AbstractConnection, parse_url
from redis.exceptions import RedisError

from turnspec.common.errors import UsageError

# Whatever the URL says, since it is often shared with other programs.
_OURS = {"protocol": 2, "decode_responses": False, "socket_timeout": None}


def connector(url: str, connect_seconds: float) -> Callable[[], AbstractConnection]:
    """Messages never quote the URL, which may hold a password."""
    try:
        options: dict[str, Any] = {"socket_connect_timeout": connect_seconds, **parse_url(url), **_OURS}
        options.pop("family", None)  # hosts add it for Node.js clients; this one tries IPv4 and IPv6 anyway
        pool = ConnectionPool(**options)
        pool.make_connection()
    except (ValueError, TypeError, AttributeError, RedisError) as error:
        option = re.search(r"(?:keyword argument|Invalid value for) '(\w+)'", str(error))
        why = f"its option {option[1]} cannot be used" if option else "it looks like redis://host:6379/0"
        raise UsageError(f"REDIS_URL is not valid: {why}") from None
    return pool.make_connection
