"""Defects for the promises about tools that came with edition 2."""

from tests.mutants.defect import Defect
from tests.mutants.files import MODEL_TURN

_AGAIN = "[await turn.toolbox.run(FunctionCall(id='0', name=it.name, arguments=it.arguments, call_id=it.call_id), turn.output, asyncio.Semaphore()) for it in request.turns[-1].parts if it.kind == 'call']"

DEFECTS = [
    Defect(
        "A retry runs the turn's tools again",
        MODEL_TURN,
        {"        retries += 1\n": f"        retries += 1\n        {_AGAIN}\n"},
        "The suite counts the runs of a tool",
        "The tool was started the wrong number of times",
    ),
]
