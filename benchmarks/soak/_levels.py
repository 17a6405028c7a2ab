"""What a deployment holds on to when it has nothing to do."""

from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.soak._deployment import LOG_SECONDS, Deployment
from turnspec.harness._waiting import until

MIB = 1024 * 1024
# Python keeps the arenas of its busiest moment, and SQLite its page cache.
_SLACK_BYTES = 8 * MIB
_EXPIRY_SECONDS = LOG_SECONDS + 20


@dataclass(frozen=True, slots=True)
class Level:
    keys: frozenset[str]
    channels: frozenset[str]
    memory: dict[str, int]


def level_of(deployment: Deployment) -> Level:
    redis, prefix = deployment.cluster.redis, deployment.cluster.prefix
    expiring = {f"{prefix}:clock", f"{prefix}:changed"}  # each goes a minute after it was last written
    keys = frozenset(key.decode() for key in redis.scan_iter(count=1000)) - expiring
    channels = frozenset(channel.decode() for channel in redis.pubsub_channels())
    memory = {name: process.memory_bytes for name, process in deployment.survivors.items()}
    return Level(keys, channels, memory | {"Redis": redis.info("memory")["used_memory"]})


def settled(deployment: Deployment, start: Level) -> Level:
    """The level once the logs have expired, or should have."""
    until(lambda: not any(leftovers(start, level_of(deployment))), _EXPIRY_SECONDS)
    return level_of(deployment)


def leftovers(start: Level, end: Level) -> Iterator[str]:
    for kind, left in (("keys", end.keys - start.keys), ("subscriptions", end.channels - start.channels)):
        if left:
            yield f"Redis has {len(left):,} more {kind} than at the start: {', '.join(sorted(left)[:5])}"


def growth(warm: Level, end: Level) -> Iterator[str]:
    for name, before in warm.memory.items():
        if (more := end.memory[name] - before) > _SLACK_BYTES:
            yield f"The memory of the {name} process grew by {more / MIB:.1f} MiB once it was warm."
