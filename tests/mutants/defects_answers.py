"""Defects for the chapters Happy path, Provider trouble, and Awkward text and size."""

from tests.mutants.defect import Defect
from tests.mutants.files import MODEL_TURN, OPENAI, OUTPUT, PERSISTENCE, RUNNER

DEFECTS = [
    Defect(
        "The reader's choice of model is recorded, and another is called",
        RUNNER,
        {"create_adapter(record.provider_id, record.model)": 'create_adapter("openai", "gpt-5-codex")'},
        "A simple answer from OpenAI",
        "Another model was asked than the reader chose",
    ),
    Defect(
        "The deltas lose their spaces, though the final text is right",
        OUTPUT,
        {"write_delta(item_id, text)": 'write_delta(item_id, text.replace(" ", ""))'},
        "A simple answer from Anthropic",
        "The streamed words do not add up to the final text",
    ),
    Defect(
        "Thinking is shown as part of the answer",
        MODEL_TURN,
        {"output.start(event.kind)": 'output.start("message")'},
        "An OpenAI model thinks, then answers",
        "The turn holds other things",
    ),
    Defect(
        "The reader sees a tool's result, and the model does not",
        "pipeline/_transcriber.py",
        {"output = _head_and_tail(item.output, self._limit)": 'output = "OK"'},
        "The model reads a file before it answers",
        "The model was sent another result",
    ),
    Defect(
        "History is dropped",
        RUNNER,
        {"if request.thread_id:": "if False:"},
        "A second question that makes sense only after the first",
        "The model was not sent the conversation as it happened",
    ),
    Defect(
        "Token counts are streamed, and not stored",
        PERSISTENCE,
        {'update={"output_items": [cut': 'update={"usage": None, "output_items": [cut'},
        "Token counts reach the reader and the store",
        "What is stored differs from what the reader saw, in its usage",
    ),
    Defect(
        "The backend tries to run the caller's tool itself",
        MODEL_TURN,
        {"for call in own:": "for call in calls:"},
        "The model asks the caller to list some files",
        "The turn holds other things",
    ),
    Defect(
        "Two turns share one buffer of text",
        OUTPUT,
        {
            "_Growing(OpenItem(item_id, item_type))": "_SHARED.setdefault(item_id, _Growing(OpenItem(item_id, item_type)))",
            "class RunOutput:": "_SHARED = {}\n\n\nclass RunOutput:",
        },
        "Two readers are both halfway through an answer",
        "The reader's answer is not what the model said",
    ),
    Defect(
        "A rate limit is passed straight to the reader",
        "providers/rejections.py",
        {"{408, 409, 429}": "{408, 409}"},
        "The provider turns the first try away",
        "should have been marked as completed",
    ),
    Defect(
        "The provider's retry-after is ignored",
        MODEL_TURN,
        {"await asyncio.sleep(wait)": "await asyncio.sleep(0)"},
        "The provider says how long to wait",
        "The backend tried again too soon",
    ),
    Defect(
        "A refused key is retried",
        MODEL_TURN,
        {"not error.retryable or ": ""},
        "The provider does not accept the key",
        "The model was called the wrong number of times",
    ),
    Defect(
        "A call is retried after its words were shown",
        MODEL_TURN,
        {"if call.shown or hopeless": "if hopeless"},
        "The provider fails halfway, and would answer differently a second time",
        "The reader's answer is not what the model said",
    ),
    Defect(
        "A truncated answer is marked complete",
        MODEL_TURN,
        {
            "            if call.shown or hopeless": '            if error.code == "provider_cut":\n                return "stop", []\n'
            "            if call.shown or hopeless"
        },
        "The answer breaks off",
        "should have been marked as an error",
    ),
    Defect(
        "An error throws away the words before it",
        OUTPUT,
        {
            "self.finish(closing.final_item)": 'self.finish(closing.final_item.model_copy(update={"content": ""}))'
        },
        "The provider goes quiet and stays on the line",
        "The reader's answer is not what the model said",
    ),
    Defect(
        "Running out of tokens looks like a normal ending",
        OPENAI,
        {'self._finish("length" if': 'self._finish("stop" if'},
        "The model runs out of tokens",
        "The turn gives the wrong reason for finishing",
    ),
    Defect(
        "A tool call that was cut off is taken for a whole one",
        OPENAI,
        {'elif item.get("status") != "incomplete":': "else:"},
        "The model is halfway through a tool call",
        "The cut-off call is not shown as cancelled",
    ),
    Defect(
        "Each network chunk is decoded on its own",
        "providers/_http.py",
        {"decoder.feed(chunk)": 'decoder.feed(chunk.decode(errors="replace").encode())'},
        "The provider's stream arrives a few bytes at a time",
        "The reader's answer is not what the model said",
    ),
    Defect(
        "The store cuts text off at a megabyte",
        PERSISTENCE,
        {
            "[cut for _, cut in items]": '[cut.model_copy(update={"content": cut.content[:2**20]}) for _, cut in items]'
        },
        "An answer of more than a megabyte",
        "What is stored differs from what the reader saw, in its output_items",
    ),
    Defect(
        "A pool of ten connections makes the eleventh reader wait",
        "providers/_http.py",
        {"TCPConnector(limit=0)": "TCPConnector(limit=10)"},
        "Fifty people are all halfway through an answer",
        "The reader never got the words",
    ),
]
