"""Removes the suite's folders if it is killed, and stops any private Redis that lives in one."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def swept_if_killed(*folders: Path) -> Iterator[None]:
    """The sweeper waits for its input to close, which happens however this process dies."""
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, *folders],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as sweeper:
        yield
        sweeper.kill()  # after an error, it is left to sweep


if __name__ == "__main__":
    sys.stdin.read()
    from turnspec.processes.redis_server import shut_down

    for folder in sys.argv[1:]:
        shut_down(Path(folder))
