"""Loading a user's object from `module:attribute`."""

import pkgutil
import sys
from pathlib import Path
from typing import Any

from turnspec.common.errors import UsageError


def load_object(name: str, *, setting: str, folder: Path | None = None) -> Any:
    """The module may be installed, or sit in `folder`, which by default is the current one."""
    if ":" not in name:
        raise UsageError(f"{setting} must look like module:attribute, not {name!r}")
    if (place := str(folder or Path.cwd())) not in sys.path:
        sys.path.append(place)
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:
        raise UsageError(f"{setting} cannot load {name}: {type(error).__name__}: {error}") from error
