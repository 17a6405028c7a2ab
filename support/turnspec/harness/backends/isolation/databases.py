"""Finds the `.env` files that a command may load, and the databases on other machines that they name."""

import os
import re
from collections.abc import Iterator, Sequence
from io import StringIO
from pathlib import Path

from dotenv import dotenv_values

from turnspec.harness.backends.isolation.hosts import is_this_machine

_MODES = ("", ".development", ".production")
_FILES = [f".env{mode}{local}" for mode in _MODES for local in ("", ".local")]
_KINDS = (
    "postgres|mysql|mariadb|mongo|redis|valkey|libsql|turso|mssql|sqlserver|oracle|prisma|cockroach|neo4j|"
    "bolt|clickhouse|cassandra|couch|surreal|snowflake|amqp|kafka|memcache|supabase|convex|upstash|dynamo|"
    "cosmos|elastic|opensearch|qdrant|weaviate|pinecone|milvus|chroma"
)
_SCHEME = re.compile(rf"(?i)(jdbc:\w+|({_KINDS})[\w+]*)://")
_NAME = re.compile(
    rf"(?i)(.*_)?({_KINDS}|database|db|pg|sql|kv).*(url|uri|host|hostname|endpoint|server|addr|dsn)"
)
_FILE_OR_FLAG = re.compile(
    r"(?i)(file|sqlite|unix|duckdb|jdbc:(sqlite|h2))[\w+]*:|[.~/:]|([\w./-]+\.(db|sqlite3?)|true|false|\d+)$"
)
_HOST_SETTING = re.compile(r"(?i)(?:^|[\s;?&(])(?:host|hostaddr|server|data source)=(?:tcp:)?([^\s;&,)]*)")
_AUTHORITY = re.compile(r"(?:[\w+:.-]*//)?(?:[^?]*@)?([^/?;\s]*)")
_HOST = re.compile(r"(?:\[([^\]]*)\]|([^:,\\]+))[^,]*")


def env_files(folder: Path, command: Sequence[str]) -> dict[Path, dict[str, str]]:
    """Those in the folder, or else the nearest above it, and those at the paths that the command names."""
    nearest = next((each for each in (folder, *folder.parents) if (each / ".env").is_file()), folder)
    words = [word for word in re.findall(r"[\w./-]+", " ".join(command)) if len(word) < 200]
    named = [folder / word for word in words]
    # `server/app.py` and `server.app:main` both lie in `server`.
    folders = [folder, nearest, *named, *(folder / re.split(r"[./]", word)[0] for word in words)]
    files = [each / name for each in folders for name in _FILES]
    files += [each for each in named if ".env" in each.name and "example" not in each.name]
    return {file: _read(file) for file in dict.fromkeys(files) if os.path.isfile(file)}  # noqa: PTH113 - never raises


def _read(file: Path) -> dict[str, str]:
    try:
        values = dotenv_values(stream=StringIO(file.read_text("utf-8-sig", "replace")))
    except OSError:  # nor can the command read it
        return {}
    return {name: value.strip() for name, value in values.items() if value}


def names_remote_database(name: str, value: str) -> bool:
    if not (_SCHEME.match(value) or _NAME.match(name) or re.search(r"(?i)\b(dbname|database)=", value)):
        return False
    return not all(map(is_this_machine, _hosts_in(value)))


def _hosts_in(value: str) -> Iterator[str]:
    if _FILE_OR_FLAG.match(value):
        return
    authority = _AUTHORITY.match(value)
    for place in _HOST_SETTING.findall(value) or [authority[1] if authority else ""]:
        if not place.lower().startswith(("/", "%2f")):  # a socket's folder
            yield from (bracketed or plain for bracketed, plain in _HOST.findall(place))
