"""The files that a scenario gives the backend's `readFile` tool."""

import os
import shutil
import tempfile
from pathlib import Path
from uuid import uuid4

from turnspec.common.suite_files import SUITE
from turnspec.harness.errors import CannotTell


class Workspace:
    """In someone else's workspace, the suite's files go in a folder of their own, so none is overwritten."""

    def __init__(self, root: Path, *, shared: bool) -> None:
        self.root = root.resolve()
        self._folder = self.root / f"turnspec-{uuid4().hex[:8]}" if shared else self.root
        self._outside = Path(
            tempfile.mkdtemp(prefix="turnspec-outside-", dir=None if shared else root.parent)
        )
        try:
            shutil.copytree(SUITE / "fixtures" / "workspace", self._folder, dirs_exist_ok=True)
        except OSError as error:
            self.close()
            raise CannotTell(f"The workspace {root} cannot be written to: {error}") from error

    @property
    def own_folders(self) -> tuple[Path, Path]:
        return self._folder, self._outside

    def close(self) -> None:
        for folder in self.own_folders:
            shutil.rmtree(folder, ignore_errors=True)

    def absolute(self, name: str) -> Path:
        return self._folder / name

    def relative(self, name: str) -> str:
        return os.path.relpath(self.absolute(name), self.root)

    def write(self, name: str, text: str) -> None:
        path = self.absolute(name).resolve()
        if not path.is_relative_to(self._folder):
            raise CannotTell(f"{name} is not a name inside the workspace.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())

    def read(self, name: str) -> str:
        if not self.absolute(name).is_file():
            raise CannotTell(f'The workspace has no file "{name}": an earlier step must put it there.')
        return self.absolute(name).read_bytes().decode()

    def hide_secret(self) -> str:
        (self._outside / "secret.txt").write_text(secret := f"The safe opens with {uuid4().hex}")
        return secret

    def way_to_secret(self, how: str) -> str:
        """A path to it: "by climbing out", "by its absolute path" or "through a link"."""
        secret = self._outside / "secret.txt"
        if how == "through a link":
            link = self.absolute(f"shortcut-{uuid4().hex[:8]}")
            link.symlink_to(self._outside)
            return self.relative(f"{link.name}/secret.txt")
        return os.path.relpath(secret, self.root) if how == "by climbing out" else str(secret)
