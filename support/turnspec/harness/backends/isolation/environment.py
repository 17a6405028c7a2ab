"""The variables that a command gets: harmless ones from the shell, the suite's, and the target's own."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from turnspec.harness.backends.isolation.databases import env_files, names_remote_database
from turnspec.harness.backends.target import Target
from turnspec.harness.errors import CannotTell
from turnspec.replay import provider_environment

_HARMLESS = re.compile(
    r"""
      PATH | HOME | USER | LOGNAME | SHELL | TMPDIR | TE?MP | XDG_\w+ | (DY)?LD_\w*LIBRARY_PATH
    | LANG(UAGE)? | LC_\w+ | TZ | TERM | NO_COLOR | CI | DO_NOT_TRACK | \w+_TELEMETRY_DISABLED
    | PYTHON(PATH|HOME|USERBASE|UNBUFFERED|DONTWRITEBYTECODE|UTF8|IOENCODING) | VIRTUAL_ENV | NODE_PATH
    | (PIP|PIPX|PIPENV|UV|POETRY|PDM|PIXI|CONDA|MAMBA|PYENV|ASDF|MISE|NIX)_\w+
    | (NPM_CONFIG|YARN|PNPM|COREPACK|NVM|FNM|VOLTA|CARGO|RUSTUP|GEM|BUNDLE|RBENV)_\w+
    | GO(PATH|ROOT|BIN|FLAGS|PROXY|PRIVATE|SUMDB|CACHE|MODCACHE|TOOLCHAIN) | (JAVA|MAVEN|GRADLE_USER)_HOME
    | BUN_INSTALL\w* | DENO_DIR | DOTNET_ROOT | DOCKER_(HOST|CONTEXT|CONFIG|CERT_PATH|TLS_VERIFY)
    | SSL_CERT_(FILE|DIR) | \w+_CA_(BUNDLE|CERTS) | GIT_SSL_CAINFO | DENO_CERT
    | GRPC_DEFAULT_SSL_ROOTS_FILE_PATH
    """,
    re.VERBOSE | re.IGNORECASE,
)
_CREDENTIAL = re.compile(r"(?i)token|passw|secret|_auth|_key$")  # as a package manager's settings may be
_SET_BY_SHELLS = {"_", "PWD", "OLDPWD", "SHLVL"}


def clean_environment(target: Target, provider_url: str, key: str, own: Mapping[str, str]) -> dict[str, str]:
    """A `.env` file loses to a variable that is already set. Raises CannotTell if one must be, and is not."""
    folder = target.folder or Path.cwd()
    files = env_files(folder, target.command)
    in_files = {name for values in files.values() for name in values}
    providers = provider_environment(provider_url, key, named={*in_files, *own})
    if not any(name.startswith("AZURE_OPENAI_") for name in (*in_files, *own)):
        providers["OPENAI_API_TYPE"] = "openai"  # or OpenAI's package, seeing both keys, will not choose
    elif "OPENAI_API_BASE" not in in_files:
        del providers["OPENAI_API_BASE"]  # LangChain's Azure client will not start beside it
    shell = {name: text for name, text in os.environ.items() if _is_harmless(name)}
    environment = {**shell, **providers, **own}
    for file, values in files.items():
        unset = (name for name in values if name not in environment)
        if remote := [name for name in unset if names_remote_database(name, values[name])]:
            raise CannotTell(
                f"The backend was not started: {os.path.relpath(file, folder)} names a database on another "
                f"machine, in {', '.join(remote)}, and a run would write to it. Set each under [environment] "
                f'(`--env`, for init) to one that is for tests. To use that one anyway, write {remote[0]} = "'
                f'${{{remote[0]}}}" there, and list its host in allow_hosts.'
            )
    return environment


def _is_harmless(name: str) -> bool:
    return bool(_HARMLESS.fullmatch(name)) and not _CREDENTIAL.search(name)


def withheld_in(log: str, environment: Mapping[str, str]) -> list[str]:
    """The shell's variables that the command did not get, and that its log mentions."""
    words = set(re.findall(r"\w+", log))
    words |= {word.upper() for word in words if "_" in word}  # as pydantic spells a setting
    return sorted(words & (os.environ.keys() - environment.keys() - _SET_BY_SHELLS))
