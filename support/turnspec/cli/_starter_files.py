"""The files that `turnspec init` writes. It never overwrites one."""

import json
import re
from pathlib import Path
from typing import Any

import typer
from jinja2 import Environment, PackageLoader, StrictUndefined

from turnspec.common.errors import UsageError


def render(template: str, **values: Any) -> str:
    templates = Environment(  # noqa: S701 - the output is TOML and Gherkin
        loader=PackageLoader("turnspec.cli", "starter"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters.update(toml=_toml, toml_key=_toml_key)
    return templates.get_template(f"{template}.jinja").render(values)


def write_new(path: Path, text: str) -> None:
    if path.exists():
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}") from error
    typer.echo(f"Wrote {path}")


def _toml(value: Any) -> str:
    """JSON's strings, numbers and booleans are TOML's too, but for one control character."""
    if isinstance(value, dict):
        pairs = ", ".join(f"{_toml_key(key)} = {_toml(inner)}" for key, inner in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _toml_key(key: str) -> str:
    return key if re.fullmatch(r"[\w-]+", key, re.ASCII) else _toml(key)
