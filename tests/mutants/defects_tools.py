"""Defects for the promises about tools that came with edition 2."""

from tests.mutants.changes import at
from tests.mutants.defect import Defect

_RUN_TOOLS_AGAIN = """
for part in request.turns[-1].parts:
    if part.kind == "call":
        again = FunctionCall(id="0", name=part.name, arguments=part.arguments, call_id=part.call_id)
        await turn.toolbox.run(again, turn.output, asyncio.Semaphore())
"""

DEFECTS = [
    Defect(
        "A retry runs the turn's tools again",
        [at("model_turn.call_with_retries", "sleep()").before(_RUN_TOOLS_AGAIN)],
        "The suite counts the runs of a tool",
        "The tool was started the wrong number of times",
    ),
]
