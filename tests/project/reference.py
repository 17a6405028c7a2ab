"""Writes the manual's reference tables from the code.

Usage: python -m tests.project.reference

A table stands between `<!-- generated: NAME -->` and `<!-- end -->`. The code gives the names and defaults of
keys and settings. Their meanings are written on the page, and are kept.
"""

import json
import re
from itertools import chain
from pathlib import Path
from typing import get_args, get_origin

from pydantic import BaseModel
from typer.main import get_command

from turnspec.cli import _app
from turnspec.harness.backends.target_schema import TargetFile
from turnspec.harness.capabilities import CLAIMABLE
from turnspec.harness.drivers.protocols import PROTOCOLS
from turnspec.pipeline import Settings
from turnspec.report._core_sentences import CORE

DOCS = Path(__file__).parents[2] / "docs"
MARKED = re.compile(r"(<!-- generated: (.+?) -->\n)(.*?)(<!-- end -->)", re.DOTALL)
NO_MEANING = "(no meaning has been written)"


def table(heading, rows):
    lines = [" | ".join(["", *row, ""]).strip().replace("  ", " ") for row in (heading, *rows)]
    return "\n".join([lines[0], "|---" * len(heading) + "|", *lines[1:], ""])


def with_meanings(heading, defaults, old):
    """Rows keep their order on the page, and a new one goes last."""
    written = {
        name: meaning.strip() for name, meaning in re.findall(r"(?m)^\| `(\S+)` \|[^|]*\|(.*)\|$", old)
    }
    names = [name for name in written | defaults if name in defaults]
    return table(heading, [(f"`{name}`", defaults[name], written.get(name, NO_MEANING)) for name in names])


def is_table(annotation):
    kinds = [annotation, *get_args(annotation)]
    return get_origin(annotation) is dict or any(isinstance(kind, type(BaseModel)) for kind in kinds)


def keys(old):
    def default(field):
        if field.is_required():
            return "Required"
        is_blank = field.default in (None, {}) or is_table(field.annotation)
        return "" if is_blank else f"`{json.dumps(field.default)}`"

    def heading(name, annotation):
        if not is_table(annotation):
            return name
        return f"[[{name}]]" if get_origin(annotation) is list else f"[{name}]"

    defaults = {
        heading(name, field.annotation): default(field) for name, field in TargetFile.model_fields.items()
    }
    return with_meanings(("Key", "Default", "Meaning"), defaults, old)


def capabilities(_):
    def mark(driver, name):
        return "●" if name in driver.capabilities else "○" if driver.can_check(name) else ""

    known = {f"`{name}`": driver for name, driver in PROTOCOLS.items() if name != "custom"}
    rows = [
        (f"`{name}`", meaning, *(mark(driver, name) for driver in known.values()))
        for name, meaning in CLAIMABLE.items()
    ]
    return table(("Capability", "The backend claims to", *known), rows)


def setting_defaults(*, numbers):
    def shown(name, value):
        if not numbers:
            return f"`{value}`" if value and isinstance(value, str) else ""
        for unit, size in (("MiB", 1024**2), ("KiB", 1024)):
            if name.endswith("_bytes") and value % size == 0:
                return f"{value // size} {unit}"
        return f"{value:,}"

    return {
        (name if field.validation_alias else f"turnspec_{name}").upper(): shown(name, field.default)
        for name, field in Settings.model_fields.items()
        if isinstance(field.default, int | float) == numbers
    }


def commands_under(command, path):
    if subcommands := getattr(command, "commands", None):
        return chain.from_iterable(
            commands_under(each, f"{path} {name}") for name, each in subcommands.items()
        )
    return [(path, command)]


def commands(_):
    def row(parameter):
        if parameter.param_type_name == "argument":
            name = (parameter.metavar or parameter.name.upper()) + "..." * (parameter.nargs == -1)
        elif parameter.is_flag:
            name = parameter.opts[0]
        else:
            name = f"{max(parameter.opts, key=len)} {parameter.metavar or parameter.name.upper()}"
        default = f"`{parameter.default}`" if parameter.default else ""
        return f"`{name}`", default, parameter.help

    heading = ("Argument", "Default", "Meaning")
    return "\n".join(
        f"## {path}\n\n{command.help}\n\n{table(heading, map(row, command.params))}"
        for path, command in commands_under(get_command(_app), "turnspec")
    )


TABLES = {
    "keys": keys,
    "capabilities": capabilities,
    "commands": commands,
    "settings": lambda old: with_meanings(
        ("Variable", "Default", "Meaning"), setting_defaults(numbers=False), old
    ),
    "limits": lambda old: with_meanings(("Limit", "Default", "On"), setting_defaults(numbers=True), old),
    "core sentences": lambda _: "\n".join(
        table((subject, "Means"), [(f"`{example}`", meaning) for example, meaning in sentences.items()])
        for subject, sentences in CORE.items()
    ),
}


def current(text):
    return MARKED.sub(lambda found: f"{found[1]}\n{TABLES[found[2]](found[3])}\n{found[4]}", text)


if __name__ == "__main__":
    for page in DOCS.rglob("*.md"):
        page.write_text(current(page.read_text()))
