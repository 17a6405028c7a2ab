"""Everything that a user's program, script or feature may rely on, a line each.

Usage: python -m tests.project.public_names > docs/public-names.txt
"""

import inspect
import pkgutil
import re
from importlib import import_module
from pathlib import Path

from behave.runner_util import load_step_modules
from behave.step_registry import registry
from pydantic import BaseModel
from typer.main import get_command

import turnspec
from turnspec.cli import _app
from turnspec.harness import Scenario
from turnspec.harness._scenario.model import Model
from turnspec.harness.backends.workspace import Workspace
from turnspec.harness.capabilities import KNOWN, TAG_PREFIX
from turnspec.harness.history import History, Turn
from turnspec.pipeline import Settings
from turnspec.pipeline._api.routes import router

ROOT = Path(__file__).parents[2]
# A step is handed these, and never makes one. Their other members are for the harness itself.
HANDED_TO_STEPS = {
    Scenario: "do history history_at_rest model need offers provider settled_call settled_history "
    "settled_history_or_refusal settled_turn settled_turn_for stored_history stored_turn workspace",
    Model: "amend_last_call harmless_call will will_be_sent_as will_be_turned_away will_follow will_read",
    Workspace: "absolute fill read relative write",
    History: "need turns",
    Turn: "completed earlier history response scripted_answer",
}
PUBLIC = {"bridge", "client", "harness", "pipeline", "protocol", "providers", "replay", "report", "runner"}
PUBLIC |= {
    f"harness.{name}" for name in ("actions", "checks", "contract", "history", "reference", "sentences")
}
WHOLE = {"turnspec.harness.contract", "turnspec.harness.reference"}
PARTS = {"model": Model, "workspace": Workspace}


def arguments(function):
    bare = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else ...)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return str(inspect.Signature(bare)).replace("=Ellipsis", "=")


def ours(thing):
    return getattr(thing, "__module__", "").startswith("turnspec")


def public_modules(package):
    for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        if found.name.removeprefix("turnspec.") in PUBLIC or (
            "._" not in found.name and package.__name__ in WHOLE
        ):
            yield (module := import_module(found.name))
            yield from public_modules(module) if found.ispkg else ()


def names_in(module):
    """Those of its `__all__`, or else what it defines itself."""
    own = [
        name for name, thing in vars(module).items() if getattr(thing, "__module__", "") == module.__name__
    ]
    own += re.findall(r"^([A-Z_]+) = ", inspect.getsource(module), re.MULTILINE)
    return sorted(getattr(module, "__all__", [name for name in own if not name.startswith("_")]))


def members_for_steps(kind, path):
    yield path
    for member in HANDED_TO_STEPS[kind].split():
        if member in PARTS:
            yield from members_for_steps(PARTS[member], f"{path}.{member}")
        elif inspect.isfunction(value := getattr(kind, member, None)):
            yield f"{path}.{member}{arguments(value)}".replace("(turn=)", "()")  # a step has none to give
        else:
            assert value or member in kind.__init__.__code__.co_names, f"{path} has no {member}"
            yield f"{path}.{member}"


def python_names():
    for module in public_modules(turnspec):
        for name in names_in(module):
            thing, path = getattr(module, name), f"{module.__name__}.{name}"
            if not inspect.isclass(thing):
                yield path + (arguments(thing) if inspect.isfunction(thing) else "")
                continue
            if thing in HANDED_TO_STEPS:
                yield from members_for_steps(thing, path)
                continue
            if issubclass(thing, BaseModel):
                yield f"{path}: {', '.join(thing.model_fields)}"
            else:
                constructed = inspect.isfunction(thing.__init__) and ours(thing.__init__)
                yield path + (arguments(thing.__init__) if constructed else "")
            for member, value in inspect.getmembers_static(thing):
                value = getattr(value, "__func__", value)  # noqa: PLW2901
                if not member.startswith("_") and member != "perform" and ours(getattr(value, "fget", value)):
                    yield f"{path}.{member}" + (arguments(value) if inspect.isfunction(value) else "")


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
    return sorted(step.pattern for steps in registry.steps.values() for step in steps)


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
