"""Changes to the source, which find their place by module, function and shape.

    at("runner.Runner.run", "history.before()").guard.becomes("False")

reads: in that function, find the call, take the condition that it runs under, and make it `False`. In new
code, `IT` is what was there, and a pattern's capitals are what they matched. It can use what PRELUDE defines.
"""

import ast
import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from textwrap import dedent

from tests.mutants.shapes import captures, parse_pattern

SOURCE = Path(__file__).parents[2] / "support" / "turnspec"
_PACKAGES = ("pipeline", "providers", "protocol", "client", "bridge")
PRELUDE = "import asyncio, os, sys, traceback, unicodedata; KEPT = {}"
_BRANCHES = ast.If | ast.IfExp | ast.While


class NotFound(LookupError):
    """The source no longer has the place that a defect is made in."""


@dataclass(frozen=True)
class Change:
    function: str  # `module.function` or `module.Class.method`, wherever the module is
    pattern: str | None = None  # see shapes.py; without one, the function's first statement
    steps: tuple = ()  # from the match to what is changed
    code: str = ""
    everywhere: bool = False  # otherwise there must be one such place

    @property
    def statement(self):
        return self._then(lambda node: _around(node, ast.stmt))

    @property
    def condition(self):
        """The test that the match is a part of."""
        return self._then(lambda node: _around(node, _BRANCHES, "test", then="test"))

    @property
    def guard(self):
        """The test that decides whether the match runs."""
        return self._then(lambda node: _around(node, _BRANCHES, "body", then="test"))

    @property
    def loop(self):
        """What the loop around the match goes through."""
        return self._then(lambda node: _around(node, ast.For | ast.AsyncFor, then="iter"))

    @property
    def caught(self):
        """The exceptions that the `except` around the match takes."""
        return self._then(lambda node: _around(node, ast.ExceptHandler, then="type"))

    @property
    def handler(self):
        """The first statement of the `except` that names the match."""
        return self._then(lambda node: (_around(node, ast.ExceptHandler, "type", then="body") or [None])[0])

    @property
    def value(self):
        """In a dict, the value of the key that matched."""
        return self._then(
            lambda key: (
                dict(zip(key.up.keys, key.up.values, strict=True))[key] if key.role == "keys" else None
            )
        )

    @property
    def each(self):
        return replace(self, everywhere=True)

    def argument(self, which):
        """Of the call that matched, by its place or its keyword."""
        return self._then(
            lambda call: {**dict(enumerate(call.args)), **{it.arg: it.value for it in call.keywords}}.get(
                which
            )
        )

    def becomes(self, code):
        return replace(self, code=dedent(code).strip())

    def before(self, code):
        return self.statement.becomes(f"{dedent(code).strip()}\nIT")

    def after(self, code):
        return self.statement.becomes(f"IT\n{dedent(code).strip()}")

    def dropped(self):
        return self.statement.becomes("pass")

    @property
    def file(self):
        module, _, name = self.function.partition(".")
        files = [it for it in _files(".py") if it.stem.lstrip("_") == module]
        return _one([it for it in files if _function(ast.parse(it.read_bytes()), name)], self)

    def apply(self, source):
        tree = ast.parse(source)
        for node, captured in self._places(_function(tree, self.function.partition(".")[2])).items():
            is_statement = isinstance(node, ast.stmt)
            new = _Filling(captured | {"IT": node}).visit(
                ast.parse(self.code, mode="exec" if is_statement else "eval")
            )
            if isinstance(siblings := getattr(node.up, node.role), list):
                place = siblings.index(node)
                siblings[place : place + 1] = new.body if is_statement else [new.body]
            else:
                setattr(node.up, node.role, new.body)
        return ast.unparse(tree)

    def _then(self, step):
        return replace(self, steps=(*self.steps, step))

    def _places(self, function):
        for node in (nodes := list(ast.walk(function))):
            for role, value in ast.iter_fields(node):
                for child in value if isinstance(value, list) else [value]:
                    if isinstance(child, ast.AST) and child._fields:
                        child.up, child.role = node, role
        if self.pattern is None:
            return {function.body[0]: {}}
        places, pattern = {}, parse_pattern(self.pattern)
        for node in nodes:
            if (captured := captures(pattern, node)) is not None:
                for step in self.steps:
                    node = node and step(node)  # noqa: PLW2901
                places |= {node: captured} if node else {}
        if not (places and self.everywhere):
            _one(places, self)
        return places


at = Change


@dataclass(frozen=True)
class LuaChange:
    """In Lua, the pattern is a few tokens of one function, however they are spaced."""

    function: str
    pattern: str
    code: str

    @property
    def file(self):
        return _one(_files(".lua"), self)

    def apply(self, source):
        body = rf"(?ms)^(?:local )?function {re.escape(self.function)}\(.*?^end$"
        function = _one(list(re.finditer(body, source)), self)
        tokens = r"\s*".join(re.escape(token) for token in re.findall(r"\w+|\S", self.pattern))
        found = _one(list(re.compile(tokens).finditer(source, *function.span())), self)
        return source[: found.start()] + self.code.replace("IT", found[0]) + source[found.end() :]


in_lua = LuaChange


class _Filling(ast.NodeTransformer):
    def __init__(self, values):
        self._values = values

    def visit_Expr(self, node):
        filled = self.generic_visit(node)
        return filled.value if isinstance(filled.value, ast.stmt) else filled

    def visit_Name(self, node):
        return self._values.get(node.id, node)


@cache
def _files(suffix):
    return [file for package in _PACKAGES for file in sorted((SOURCE / package).rglob(f"*{suffix}"))]


def _function(scope, name):
    for part in name.split("."):
        named = {it.name: it for it in scope.body if hasattr(it, "name")}
        if (scope := named.get(part) or named.get(f"_{part}") or named.get(f"__{part}__")) is None:
            return None
    return scope


def _around(node, kind, role=None, *, then=None):
    """The nearest node of this kind that holds the given one in its field `role`, or its field `then`."""
    came_by = None
    while node is not None and not (isinstance(node, kind) and role in {None, came_by}):
        node, came_by = getattr(node, "up", None), getattr(node, "role", None)
    return getattr(node, then) if node and then else node


def _one(found, change):
    if len(found) != 1:
        what = f" with the shape `{change.pattern}`" if change.pattern else ""
        raise NotFound(f"There are {len(found)} places{what} in {change.function}, not one")
    return next(iter(found))
