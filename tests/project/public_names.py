"""Everything that a user's program, script or feature may rely on, a line each.

Usage: python -m tests.project.public_names > docs/public-names.txt
"""

import inspect
import re
from importlib import import_module
from pathlib import Path

from behave.runner_util import load_step_modules
from behave.step_registry import registry
from pydantic import BaseModel
from typer.main import get_command

from tests.project.samples import DOCS, blocks
from turnspec.cli import _app
from turnspec.harness import Scenario
from turnspec.harness.capabilities import KNOWN, TAG_PREFIX
from turnspec.harness.history import History, Turn
from turnspec.pipeline import Settings
from turnspec.pipeline._api.routes import router

ROOT = Path(__file__).parents[2]
PACKAGES = (
    "bridge client harness harness.actions harness.checks harness.history harness.sentences pipeline "
    "protocol providers replay report runner"
)
WHOLE = {"pipeline", "protocol", "providers", "report"}  # the manual gives their use, and not each name


def arguments(function):
    bare = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else ...)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return str(inspect.Signature(bare)).replace("=Ellipsis", "=")


def code_on(page):
    """Its Python samples, and whatever it puts in code quotes."""
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    return "\n".join([*blocks(page, "python"), *re.findall(r"`[^`]+`", prose)])


def ours(thing):
    return getattr(thing, "__module__", "").startswith("turnspec")


def signature(thing):
    if not inspect.isclass(thing):
        return arguments(thing) if inspect.isfunction(thing) else ""
    if issubclass(thing, BaseModel):
        return f": {', '.join(thing.model_fields)}"
    return (
        arguments(thing.__init__) if ours(thing.__init__) and thing not in {Scenario, History, Turn} else ""
    )


def members(kind):
    for name, member in sorted(vars(kind).items() if inspect.isclass(kind) else ()):
        member = getattr(member, "__func__", member)  # noqa: PLW2901
        if name[0] != "_" and ours(getattr(member, "fget", member)):
            yield name, member


def python_names():
    """A name is public if its package exports it and the manual shows it."""
    manual = [code_on(page) for page in DOCS.rglob("*.md") if page.parent.name != "how-it-works"]
    for package in PACKAGES.split():
        module = import_module(f"turnspec.{package}")
        for name in sorted(module.__all__):
            thing, path = getattr(module, name), f"{module.__name__}.{name}"
            code = "\n".join(page for page in manual if re.search(rf"\b{name}\b", page))
            if code or package in WHOLE:
                yield path + signature(thing)
            for each, member in members(thing):
                if package in WHOLE or re.search(rf"([.`]|def ){each}\b", code):
                    yield f"{path}.{each}{signature(member)}"


def commands(command, path="turnspec"):
    if subcommands := getattr(command, "commands", None):
        yield from (f"{path} {each.opts[0]}" for each in command.params)
        for name, each in sorted(subcommands.items()):
            yield from commands(each, f"{path} {name}")
    else:
        words = (
            each.opts[0] if each.opts[0].startswith("-") else each.name.upper() for each in command.params
        )
        yield " ".join([path, *words])


def settings():
    for name, field in Settings.model_fields.items():
        aliases = field.validation_alias.choices if field.validation_alias else [f"turnspec_{name}"]
        yield from map(str.upper, aliases)


def sentences():
    load_step_modules([str(ROOT / "steps")])
    """Each about `the model` may also name one, and is listed once."""
    patterns = (step.pattern for steps in registry.steps.values() for step in steps)
    return sorted(pattern for pattern in patterns if "{named:" not in pattern)


def main():
    sections = {
        "Python (an argument that ends in = is optional)": python_names(),
        "Commands": commands(get_command(_app)),
        "Routes": (f"{method} {route.path}" for route in router.routes for method in route.methods),
        "Settings": settings(),
        "Tags": (f"@{TAG_PREFIX}{name}" for name in sorted(KNOWN)),
        "Step sentences": sentences(),
    }
    print("\n\n".join("\n".join([f"# {title}", *lines]) for title, lines in sections.items()))


if __name__ == "__main__":
    main()
