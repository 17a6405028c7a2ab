"""The secrets that a backend has before it is first spoken to."""

import os
from contextlib import suppress
from io import StringIO
from pathlib import Path

from dotenv.parser import parse_stream

from turnspec.harness.backends.target import Target
from turnspec.harness.backends.target_custom import described_requests
from turnspec.harness.secrets import SECRETS

_ENV_FILES = (".env*", "*.env", "*/.env*")


def note_secrets_of(target: Target) -> None:
    SECRETS.add(*target.hidden())
    login = target.login and [target.login.route, target.login.body, target.login.form]
    other = target.other_user and [target.other_user.headers, target.other_user.login]
    given = [target.url, target.headers, target.body, target.environment, *target.routes.values()]
    SECRETS.add_fields([*given, *target.command, login, other])
    for each in (*target.setup, *described_requests(target).values()):
        SECRETS.add_fields([each.route, each.headers, each.body, each.form, each.multipart])
    for file in _env_files(target):
        with suppress(OSError):  # the backend cannot read it either
            settings = parse_stream(StringIO(file.read_text("utf-8-sig", errors="replace")))
            SECRETS.add_fields([{each.key: each.value} for each in settings])


def _env_files(target: Target) -> set[Path]:
    """Those of its folder, of the folders in that, and of any folder or file that its command names."""
    if not (target.folder or target.command):
        return set()
    home = target.folder or Path()
    named = [home / word.strip("\"';").rpartition("=")[2] for word in " ".join(target.command).split()]
    folders = [home, *filter(os.path.isdir, named)]
    found = {file for folder in folders for name in _ENV_FILES for file in folder.glob(name)}
    found |= {file for file in named if ".env" in file.name}
    return {file for file in filter(os.path.isfile, found) if file.suffix not in {".example", ".sample"}}
