"""The one built-in tool."""

import os
from collections.abc import Callable
from pathlib import Path


def file_reader(workspace: Path, max_bytes: int) -> Callable[[str], str]:
    root = workspace.resolve()

    def read_file(filePath: str) -> str:  # noqa: N803 - the name that models are given
        """Read a text file in the workspace. The path is relative to the workspace, or absolute inside it."""
        path = Path(os.path.realpath(root / filePath))
        if not path.is_relative_to(root):
            raise PermissionError(f"{filePath} is outside the workspace")
        if not path.is_file():
            raise FileNotFoundError(f"{filePath} is not a file in the workspace")
        if path.stat().st_size > max_bytes:
            raise ValueError(f"{filePath} is larger than the limit of {max_bytes:,} bytes")
        return path.read_bytes().decode()

    return read_file
