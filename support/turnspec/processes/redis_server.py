"""A real Redis with no set-up, on a Unix socket that only its owner can open."""

import asyncio
import errno
import fcntl
import logging
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from platformdirs import user_cache_path

from turnspec.common.errors import UsageError
from turnspec.processes.interruptions import uninterrupted
from turnspec.processes.locks import locked

_START_SECONDS = 60
_FIRST_RESTART_SECONDS, _LONGEST_RESTART_SECONDS = 0.1, 5
_DEEPEST_BYTES = 70  # a socket's whole path is limited to about 100
logger = logging.getLogger("turnspec")


class PrivateRedis:
    """With `data`, every write reaches an append-only file there before it is acknowledged."""

    def __init__(self, data: Path | None = None, folder: Path | None = None) -> None:
        place = None if len(tempfile.gettempdirb()) <= _DEEPEST_BYTES else "/tmp"  # noqa: S108 - for mkdtemp
        self.folder = folder or Path(tempfile.mkdtemp(prefix="turnspec-redis-", dir=place))
        self.url = _url(self.folder)
        self._data = data
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        log = self.folder / "log"
        options = ["--port", "0", "--unixsocket", str(self.folder / "socket"), "--unixsocketperm", "600"]
        options += ["--save", "", "--dir", str(self._data or self.folder)]
        if self._data:
            self._data.mkdir(mode=0o700, parents=True, exist_ok=True)
            for unfinished in self._data.glob("temp-rewriteaof-*"):  # it may hold what is deleted later
                unfinished.unlink()
            options += ["--appendonly", "yes", "--appendfsync", "always"]
        program = redis_program()
        with log.open("wb") as output, uninterrupted():
            # In a session of its own, Ctrl-C does not take Redis away from the workers that are draining.
            self._process = subprocess.Popen(
                [program, *options],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        deadline = time.monotonic() + _START_SECONDS
        while not _answers(self.folder):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(0.005)
            if self._process.returncode is not None or time.monotonic() > deadline:
                self.kill()
                raise UsageError(f"Redis would not start. Its log ends:\n{_end_of_log(self.folder, 10)}")

    def kill(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()

    def close(self) -> None:
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)


@dataclass(frozen=True, slots=True)
class SharedRedis:
    """It is always started again at the same address, which every process that uses it already has."""

    data_dir: Path
    folder: Path

    @property
    def url(self) -> str:
        return _url(self.folder)

    async def keep_running(self) -> None:
        """Redis exits when it cannot write to its disk, and will again until there is room."""
        pause = _FIRST_RESTART_SECONDS
        while True:
            began = time.monotonic()
            with suppress(OSError):
                reader, writer = await asyncio.open_unix_connection(str(self.folder / "socket"))
                with closing(writer):
                    await reader.read()
            brief = time.monotonic() - began < _LONGEST_RESTART_SECONDS
            pause = min(2 * pause, _LONGEST_RESTART_SECONDS) if brief else _FIRST_RESTART_SECONDS
            await asyncio.sleep(pause)
            try:
                await asyncio.to_thread(self._restart)
            except (UsageError, OSError) as error:
                logger.warning("The private Redis cannot be started again yet: %s", error)

    def _restart(self) -> None:
        with locked(self.data_dir / "redis.lock"):
            if _last_folder(self.data_dir / "redis.address") != self.folder:
                raise UsageError(f"{self.folder} is gone, so restart this process")
            if not _listens(self.folder):
                why = _end_of_log(self.folder, 2)
                logger.warning("The private Redis has stopped, and is started again. Its log ends:\n%s", why)
                PrivateRedis(self.data_dir / "redis", self.folder).start()


@contextmanager
def shared_redis(data_dir: Path) -> Iterator[SharedRedis]:
    """A data folder's Redis. The first process in starts it and the last one out stops it."""
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    pointer, turn = data_dir / "redis.address", data_dir / "redis.lock"
    with (data_dir / "redis.users").open("a") as users:
        with locked(turn):
            has_data = (data_dir / "redis").exists()
            if (folder := _last_folder(pointer)) is None:
                folder = _start_shared(data_dir / "redis", pointer)
            elif not _listens(folder):
                PrivateRedis(data_dir / "redis", folder).start()
            if has_data:  # a process may have died between a deletion and its rewrite of the file
                _command(folder, b"BGREWRITEAOF")
            fcntl.flock(users, fcntl.LOCK_SH)
        try:
            yield SharedRedis(data_dir, folder)
        finally:
            with locked(turn), suppress(BlockingIOError):
                fcntl.flock(users, fcntl.LOCK_UN)
                fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shut_down(folder)
                pointer.unlink(missing_ok=True)
                fcntl.flock(users, fcntl.LOCK_UN)


def shut_down(folder: Path) -> None:
    _command(folder, b"SHUTDOWN")
    shutil.rmtree(folder, ignore_errors=True)


def _last_folder(pointer: Path) -> Path | None:
    """After a reboot, anyone could have made a folder of that name."""
    with suppress(FileNotFoundError):
        folder = Path(pointer.read_text())
        if folder.name.startswith("turnspec-redis-") and folder.lstat().st_uid == os.getuid():
            return folder
    return None


def _start_shared(data: Path, pointer: Path) -> Path:
    server = PrivateRedis(data)
    try:
        pointer.write_text(str(server.folder))
        server.start()
    except BaseException:
        server.close()
        raise
    return server.folder


def _url(folder: Path) -> str:
    return f"unix://{quote(str(folder / 'socket'))}"


def _end_of_log(folder: Path, lines: int) -> str:
    with suppress(FileNotFoundError):
        return "\n".join((folder / "log").read_text(errors="replace").splitlines()[-lines:])
    return ""


def _listens(folder: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_START_SECONDS)
        return connection.connect_ex(str(folder / "socket")) not in {errno.ENOENT, errno.ECONNREFUSED}


def _answers(folder: Path) -> bool:
    return _command(folder, b"PING").startswith(b"+PONG")


def _command(folder: Path, command: bytes) -> bytes:
    with socket.socket(socket.AF_UNIX) as connection, suppress(OSError):
        connection.settimeout(_START_SECONDS)
        connection.connect(str(folder / "socket"))
        connection.sendall(command + b"\r\n")
        return connection.recv(64)
    return b""


def redis_program() -> str:
    if found := shutil.which("redis-server"):
        return found
    prefix = user_cache_path("turnspec", ensure_exists=True) / "redis"
    with locked(prefix.with_suffix(".lock")):
        if not (prefix / "complete").exists():
            sys.stderr.write(f"No redis-server on PATH: fetching one from conda-forge into {prefix}, once.\n")
            with ThreadPoolExecutor(1) as thread:  # the caller may have an event loop running
                thread.submit(asyncio.run, _fetch(prefix)).result()
            (prefix / "complete").touch()
    return str(prefix / "bin" / "redis-server")


async def _fetch(prefix: Path) -> None:
    import rattler  # noqa: PLC0415 - slow to import, and needed once

    try:
        machine = rattler.VirtualPackage.detect()
        packages = await rattler.solve(["conda-forge"], ["redis-server>=7"], virtual_packages=machine)
        await rattler.install(packages, target_prefix=prefix, show_progress=False)
    except Exception as error:
        raise UsageError(
            f"Redis could not be fetched ({error}). Install redis-server, or set REDIS_URL."
        ) from error
