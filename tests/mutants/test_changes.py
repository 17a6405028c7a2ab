"""A change finds its place however the code is worded, and says so when the place is gone."""

import ast

import pytest

from tests.mutants.changes import NotFound, at, in_lua

SKIP_HISTORY = at("runner.Runner.run", "history.before()").guard.becomes("False")


@pytest.mark.parametrize(
    "body",
    [
        "if request.thread_id:\n            turns = await self.history.before(thread_id, position)",
        "if not is_new:  # a comment\n            use(await loaders._history.before(\n at=place))",
    ],
)
def test_rewording_does_not_move_the_place(body):
    changed = SKIP_HISTORY.apply(f"class _Runner:\n    async def run(self):\n        {body}")

    (branch,) = (node for node in ast.walk(ast.parse(changed)) if isinstance(node, ast.If))
    assert (ast.unparse(branch.test), "history.before(" in changed) == ("False", True)


@pytest.mark.parametrize(("calls", "count"), [("history.after()", 0), ("history.before()", 2)])
def test_a_place_that_is_gone_or_doubled_is_an_error(calls, count):
    with pytest.raises(
        NotFound, match=f"{count} places with the shape `history.before..` in runner.Runner.run"
    ):
        SKIP_HISTORY.apply(f"class Runner:\n def run():\n  if a: {calls}\n  if b: {calls}")


def test_new_code_can_use_what_was_matched():
    change = at("module.send", "write(A, flush=B)").before("log(B, A * 2)")

    assert "log(x or y, (a + b) * 2)\n    self.write(" in change.apply(
        "def send(): self.write(a + b, 1, end=2, flush=x or y)"
    )


def test_lua_is_matched_in_one_function_however_it_is_spaced():
    source = "function op.a()\n  stop(1)\nend\nfunction op.b()\n  stop (\n1)\nend\n"

    assert in_lua("op.b", "stop(1)", "go(); IT").apply(source) == source.replace("stop (", "go(); stop (")
