"""Defects for the promises that came of public bug reports."""

from tests.mutants.changes import at
from tests.mutants.defect import Defect

_STOP_THE_OTHERS = """
for other in {*self._running} - {signal[5:].decode()}:
    KEPT[other] = asyncio.create_task(take_over_and_end(self._log, other, cancel=True))
"""

DEFECTS = [
    Defect(
        "After two turns with no answer, answers are stored empty",
        [
            at("persistence.Persistence.finished", "_.output_items").becomes(
                'IT if KEPT.update(empty=KEPT.get("empty", 0) + (not IT)) or KEPT["empty"] < 2 else []'
            )
        ],
        "Three questions in a row get no answer",
        "is missing from the store",
    ),
    Defect(
        "Stop ends every turn that the worker has",
        [at("worker.Worker.hear", "abandon()").before(_STOP_THE_OTHERS)],
        "Someone else is halfway through an answer",
        "not what the model said",
    ),
    Defect(
        "A question with no answer is followed by an empty message",
        [
            at("chat_request.chat_request", "[_question(A)]").becomes(
                '[it for one in A for it in (_question([one]), {"role": "assistant", "content": ""})][:-1]'
            )
        ],
        "The last turn had no words, and the provider is as strict as Mistral or Moonshot",
        "must not be empty",
    ),
]
