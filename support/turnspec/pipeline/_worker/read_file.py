"""The one built-in tool.

Resolving a path is not enough to keep it in the workspace: `realpath` stops resolving at a loop of links, and
a link can appear after it has looked. So the resolved path is opened one name at a time, following no link.
"""

import errno
import os
import stat
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

_NO_LINKS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK  # a named pipe would otherwise wait for its writer


def file_reader(workspace: Path, max_bytes: int) -> Callable[[str], str]:
    root = workspace.resolve()

    def read_file(filePath: str) -> str:  # noqa: N803 - the name that models are given
        """Read a text file in the workspace. The path is relative to the workspace, or absolute inside it."""
        path = Path(os.path.realpath(root / filePath))
        if not path.is_relative_to(root):
            raise PermissionError(f"{filePath} is outside the workspace")
        if (content := _start_of(root, path.relative_to(root), max_bytes + 1)) is None:
            raise FileNotFoundError(f"{filePath} is not a file in the workspace")
        if len(content) > max_bytes:
            raise ValueError(f"{filePath} is larger than the limit of {max_bytes:,} bytes")
        return content.decode()

    return read_file


def _start_of(root: Path, inside: Path, most_bytes: int) -> bytes | None:
    """None unless the path leads to an ordinary file, through folders alone."""
    with ExitStack() as opened:
        try:
            opened.callback(os.close, descriptor := os.open(root, _NO_LINKS))
            for name in inside.parts:
                opened.callback(os.close, descriptor := os.open(name, _NO_LINKS, dir_fd=descriptor))
        except OSError as error:
            if error.errno in {errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENXIO}:
                return None
            raise
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            return None
        with open(descriptor, "rb", closefd=False) as file:
            return file.read(most_bytes)
