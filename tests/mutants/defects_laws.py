"""Defects for the laws, and ones that a check would miss if it borrowed the pipeline's own helpers."""

from tests.mutants.changes import at
from tests.mutants.defect import Defect
from tests.mutants.places import ADDED_USAGE, DELTA, HISTORY, OWN_CALLS

READABLE, AGREED = "An ordinary answer", "A long answer is streamed and stored"
_ITEM_DONE = at("output.RunOutput.finish", "ItemDone()")
_ERROR_MESSAGE = at("runner.explain", "ErrorDetail(code=_.code)").argument("message")

DEFECTS = [
    Defect("An item is finished twice", [_ITEM_DONE.after("IT")], READABLE, "is finished a second time"),
    Defect(
        "An item is never finished", [_ITEM_DONE.dropped()], READABLE, "is still open at the turn's ending"
    ),
    Defect(
        "A stream that ends early is taken for a whole answer",
        [
            at("runner.Runner.run", "ResponseError(response_id=A, usage=B)").becomes(
                "ResponseDone(response_id=A, usage=B)"
            )
        ],
        "One answer is whole, and another is cut off",
        "though the model's last call did not finish",
    ),
    Defect(
        "Text is put into Unicode's decomposed form",
        [at("output.RunOutput.add_text", "well_formed()").becomes('unicodedata.normalize("NFD", IT)')],
        "An answer with accents and repeated words",
        "The reader's answer is not what the model said",
    ),
    Defect(
        "Deltas are sent as ASCII, though the final text is right",
        [DELTA.becomes('IT.encode("ascii", "replace").decode()')],
        AGREED,
        "The streamed words do not add up to the final text",
    ),
    Defect(
        "Deltas stop after 2,000 bytes, though the final text is right",
        [at("output.RunOutput.add_text", "write_delta(A)").becomes("self._open[A].size <= 2000 and IT")],
        AGREED,
        "The streamed words do not add up to the final text",
    ),
    Defect(
        "Each earlier turn is sent twice",
        [HISTORY.becomes("IT * 2")],
        "Two people talk to the same backend",
        "more than once",
    ),
    Defect(
        "Each of two calls is run with the other's arguments",
        [
            OWN_CALLS.becomes(
                '[one.model_copy(update={"arguments": other.arguments}) for one, other in zip(IT, IT[::-1])]'
            )
        ],
        "Two calls are made at once",
        "was given another call's result",
    ),
    Defect(
        "A turn's tokens are counted twice",
        [ADDED_USAGE.becomes("IT + B")],
        "Two turns with different counts",
        "The turn's token counts are wrong",
    ),
    Defect(
        "An error carries its traceback",
        [_ERROR_MESSAGE.becomes("traceback.format_exc()")],
        "The provider fails in two ways",
        "The reader was sent a stack trace",
    ),
    Defect(
        "An error quotes the provider's key",
        [_ERROR_MESSAGE.becomes('os.environ["OPENAI_API_KEY"]')],
        "The provider fails in two ways",
        "The reader was sent the backend's key",
    ),
    Defect(
        "A provider's failure ends the worker's process",
        [_ERROR_MESSAGE.becomes("os._exit(1)")],
        "The provider's connection drops",
        "The worker",
    ),
    Defect(
        "Haiku is mapped to Opus",
        [at("models.api_id", "return A").becomes('return A.replace("haiku", "opus")')],
        "A simple answer from Anthropic",
        "Another model was asked than the reader chose",
    ),
    Defect(
        "A preview is the end of a tool's result",
        [at("items.summary_of", "A[:PREVIEW_CHARACTERS]").becomes("A[-PREVIEW_CHARACTERS:]")],
        "A turn is read straight from SQLite or Convex",
        "The database differs from what the reader saw, in its output_items",
    ),
    Defect(
        "The words of a refusal are dropped",
        [
            at("openai_decoder.OpenAIDecoder.read", "DELTAS.get(A)").becomes('"refusal" not in A and IT'),
            at("openai_decoder.OpenAIDecoder.end_message", 'get("refusal")').becomes("None"),
        ],
        "The model will not help",
        "The reader is shown an empty answer",
    ),
]
