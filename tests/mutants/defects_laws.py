"""Defects for the laws, and ones that a check would miss if it borrowed the pipeline's own helpers."""

from tests.mutants.defect import Defect
from tests.mutants.files import MODEL_TURN, OUTPUT, RUNNER

READABLE, AGREED = "An ordinary answer", "A long answer is streamed and stored"
ITEM_DONE = "self.write(ItemDone(item_id=item.id, final_item=item), native)"
DELTA = "write_delta(item_id, text)"
ERROR = "return ErrorDetail(code=error.code, message=well_formed(message))"

DEFECTS = [
    Defect(
        "An item is finished twice",
        OUTPUT,
        {ITEM_DONE: f"{ITEM_DONE}; {ITEM_DONE}"},
        READABLE,
        "is finished a second time",
    ),
    Defect(
        "An item is never finished",
        OUTPUT,
        {ITEM_DONE: "pass"},
        READABLE,
        "is still open at the turn's ending",
    ),
    Defect(
        "A stream that ends early is taken for a whole answer",
        RUNNER,
        {"ResponseError(response_id=record.run_id, error=detail,": "ResponseDone(response_id=record.run_id,"},
        "One answer is whole, and another is cut off",
        "though the model's last call did not finish",
    ),
    Defect(
        "Text is put into Unicode's decomposed form",
        OUTPUT,
        {"text = well_formed(text)": 'text = __import__("unicodedata").normalize("NFD", well_formed(text))'},
        "An answer with accents and repeated words",
        "The reader's answer is not what the model said",
    ),
    Defect(
        "Deltas are sent as ASCII, though the final text is right",
        OUTPUT,
        {DELTA: 'write_delta(item_id, text.encode("ascii", "replace").decode())'},
        AGREED,
        "The streamed words do not add up to the final text",
    ),
    Defect(
        "Deltas stop after 2,000 bytes, though the final text is right",
        OUTPUT,
        {DELTA: f"{DELTA} if growing.size <= 2000 else None"},
        AGREED,
        "The streamed words do not add up to the final text",
    ),
    Defect(
        "Each earlier turn is sent twice",
        MODEL_TURN,
        {"turns=[*turn.history,": "turns=[*turn.history, *turn.history,"},
        "Two people talk to the same backend",
        "more than once",
    ),
    Defect(
        "Each of two calls is run with the other's arguments",
        MODEL_TURN,
        {
            "for call in own:": "for call in [one.model_copy(update={'arguments': other.arguments}) for one, other in zip(own, own[::-1])]:"
        },
        "Two calls are made at once",
        "was given another call's result",
    ),
    Defect(
        "A turn's tokens are counted twice",
        MODEL_TURN,
        {"if self.earlier_usage else event\n": "if self.earlier_usage else event + event\n"},
        "Two turns with different counts",
        "The turn's token counts are wrong",
    ),
    Defect(
        "An error carries its traceback",
        RUNNER,
        {ERROR: "return ErrorDetail(code=error.code, message=__import__('traceback').format_exc())"},
        "The provider fails in two ways",
        "The reader was sent a stack trace",
    ),
    Defect(
        "An error quotes the provider's key",
        RUNNER,
        {ERROR: "return ErrorDetail(code=error.code, message=__import__('os').environ['OPENAI_API_KEY'])"},
        "The provider fails in two ways",
        "The reader was sent the backend's key",
    ),
    Defect(
        "A provider's failure ends the worker's process",
        RUNNER,
        {ERROR: "__import__('os')._exit(1)"},
        "The provider's connection drops",
        "The worker",
    ),
    Defect(
        "Haiku is mapped to Opus",
        "providers/models.py",
        {'-", model)': '-", model.replace("haiku", "opus"))'},
        "A simple answer from Anthropic",
        "Another model was asked than the reader chose",
    ),
    Defect(
        "A preview is the end of a tool's result",
        "protocol/items.py",
        {"item.output[:PREVIEW_CHARACTERS]": "item.output[-PREVIEW_CHARACTERS:]"},
        "A turn is read straight from SQLite or Convex",
        "The database differs from what the reader saw, in its output_items",
    ),
    Defect(
        "The words of a refusal are dropped",
        "providers/_openai_decoder.py",
        {'"response.refusal.delta"': '"response.refusal.ignored"', ' or part.get("refusal")': ""},
        "The model will not help",
        "The reader is shown an empty answer",
    ),
]
