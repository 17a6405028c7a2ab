"""What Redis's errors mean. Their text is matched, since Redis 6 puts a prefix before a script's code."""

from redis.exceptions import AuthenticationError, RedisError, ResponseError


def is_full(error: RedisError) -> bool:
    return "not allowed when used memory" in str(error)


def is_replica(error: RedisError) -> bool:
    return "read only replica" in str(error) or "Link with MASTER is down" in str(error)


def for_callers(error: RedisError) -> str:
    """A sentence that does not give Redis's address away, as the library's own do."""
    if is_full(error):
        return "Redis is full: it has reached its maxmemory"
    if is_replica(error):
        return "Redis is a read-only replica"
    if isinstance(error, ResponseError):
        return f"Redis refuses: {str(error).partition(' script: ')[0]}"
    return "Redis refuses the login" if isinstance(error, AuthenticationError) else "Redis is down"
