"""Defects for the chapters Happy path, Provider trouble, and Awkward text and size."""

from tests.mutants.changes import at
from tests.mutants.defect import Defect
from tests.mutants.places import DELTA, OWN_CALLS

DEFECTS = [
    Defect(
        "The reader's choice of model is recorded, and another is called",
        [at("runner.Runner.play", "A.create_adapter()").becomes('A.create_adapter("openai", "gpt-5-codex")')],
        "A simple answer from OpenAI",
        "Another model was asked than the reader chose",
    ),
    Defect(
        "The deltas lose their spaces, though the final text is right",
        [DELTA.becomes('IT.replace(" ", "")')],
        "A simple answer from Anthropic",
        "The streamed words do not add up to the final text",
    ),
    Defect(
        "Thinking is shown as part of the answer",
        [at("model_turn.ModelCall.take", "start(_.kind)").argument(0).becomes('"message"')],
        "An OpenAI model thinks, then answers",
        "The turn holds other things",
    ),
    Defect(
        "The reader sees a tool's result, and the model does not",
        [at("transcriber.Transcriber.add", "head_and_tail()").becomes('"OK"')],
        "The model reads a file before it answers",
        "The model was sent another result",
    ),
    Defect(
        "History is dropped",
        [at("runner.Runner.run", "history.before()").guard.becomes("False")],
        "A second question that makes sense only after the first",
        "The model was not sent the conversation as it happened",
    ),
    Defect(
        "Token counts are streamed, and not stored",
        [
            at("persistence.Persistence.finished", "StoredRun()")
            .argument(0)
            .becomes('IT.model_copy(update={"usage": None})')
        ],
        "Token counts reach the reader and the store",
        "What is stored differs from what the reader saw, in its usage",
    ),
    Defect(
        "The backend tries to run the caller's tool itself",
        [OWN_CALLS.becomes("calls")],
        "The model asks the caller to list some files",
        "The turn holds other things",
    ),
    Defect(
        "Two turns share one buffer of text",
        [at("output.RunOutput.start", "Growing(OpenItem(A))").becomes("KEPT.setdefault(A, IT)")],
        "Two readers are both halfway through an answer",
        "The reader's answer is not what the model said",
    ),
    Defect(
        "A rate limit is passed straight to the reader",
        [at("rejections.rejection", "ProviderError()").argument("retryable").becomes("IT and status != 429")],
        "The provider turns the first try away",
        "should have been marked as completed",
    ),
    Defect(
        "The provider's retry-after is ignored",
        [at("model_turn.call_with_retries", "sleep()").argument(0).becomes("0")],
        "The provider says how long to wait",
        "The backend tried again too soon",
    ),
    Defect(
        "A refused key is retried",
        [at("model_turn.call_with_retries", "not _.retryable").becomes("False")],
        "The provider does not accept the key",
        "The model was called the wrong number of times",
    ),
    Defect(
        "A call is retried after its words were shown",
        [at("model_turn.call_with_retries", "_.shown").each.becomes("False")],
        "The provider fails halfway, and would answer differently a second time",
        "The reader's answer is not what the model said",
    ),
    Defect(
        "A truncated answer is marked complete",
        [
            at("model_turn.call_with_retries", "ProviderError").handler.before(
                'if sys.exception().code == "provider_cut": return "stop", []'
            )
        ],
        "The answer breaks off",
        "should have been marked as an error",
    ),
    Defect(
        "An error throws away the words before it",
        [
            at("output.RunOutput.close_open_items", "finish()")
            .argument(0)
            .becomes('IT.model_copy(update={"content": ""})')
        ],
        "The provider goes quiet and stays on the line",
        "The reader's answer is not what the model said",
    ),
    Defect(
        "Running out of tokens looks like a normal ending",
        [at("openai_decoder.OpenAIDecoder.end", '"length"').becomes('"stop"')],
        "The model runs out of tokens",
        "The turn gives the wrong reason for finishing",
    ),
    Defect(
        "A tool call that was cut off is taken for a whole one",
        [at("openai_decoder.OpenAIDecoder.end_item", '"incomplete"').condition.becomes("True")],
        "The model is halfway through a tool call",
        "The cut-off call is not shown as cancelled",
    ),
    Defect(
        "Each network chunk is decoded on its own",
        [at("http.Endpoint.stream", "feed()").argument(0).becomes('IT.decode(errors="replace").encode()')],
        "The provider's stream arrives a few bytes at a time",
        "The reader's answer is not what the model said",
    ),
    Defect(
        "The store cuts text off at a megabyte",
        [
            at("persistence.Persistence.finished", '"output_items"').value.becomes(
                '[it.model_copy(update={"content": it.content[:2**20]}) for it in IT]'
            )
        ],
        "An answer of more than a megabyte",
        "What is stored differs from what the reader saw, in its output_items",
    ),
    Defect(
        "A pool of ten connections makes the eleventh reader wait",
        [at("http.Endpoint.open_session", "TCPConnector()").argument("limit").becomes("10")],
        "Fifty people are all halfway through an answer",
        "The reader never got the words",
    ),
]
