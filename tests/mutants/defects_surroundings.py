"""Defects for the chapters Long conversations, Behind a proxy and Dialects, and for text that is cut."""

from tests.mutants.changes import at
from tests.mutants.defect import Defect
from tests.mutants.places import ADDED_USAGE, HISTORY

_NOT_THE_ANSWER = "The reader's answer is not what the model said"

DEFECTS = [
    Defect(
        "A request to OpenAI is cut down to its last 20 items",
        [at("openai_request.openai_request", '"input"').value.becomes("IT[-20:]")],
        "Short turns push a turn with tools out, step by step",
        "The provider refused the backend's call",
    ),
    Defect(
        "The first ten turns are kept, not the last ten",
        [HISTORY.becomes("IT[:10]")],
        "The thirtieth question",
        "The model was not sent the turn before",
    ),
    Defect(
        "A question that was too long stays in the history as an empty one",
        [at("history.History.add").before('self._exchanges[-1].prompts += [] if turn.parts else [""]')],
        "The reader pastes in a whole book",
        "The provider refused the backend's call",
    ),
    Defect(
        "A refusal as too long is not met with less history",
        [at("model_turn.less_history").before("return None")],
        "A small model refuses, and is sent less without the reader noticing",
        _NOT_THE_ANSWER,
    ),
    Defect(
        "Keep-alives stop after the first",
        [
            at("feeds.Feeds.follow", "KEEP_ALIVE").statement.becomes(
                "if feed not in KEPT: KEPT[feed] = yield _KEEP_ALIVE"
            )
        ],
        "The model pauses in the middle of a sentence",
        "so the proxy hangs up",
    ),
    Defect(
        "A stream leaves a proxy's buffering on",
        [at("replies.EventStream.init", '"x-accel-buffering"').value.becomes('"yes"')],
        "An answer begins",
        "The stream does not ask a proxy to stop buffering",
    ),
    Defect(
        "Tool calls are told apart by their index alone",
        [
            at("chat_calls.is_another").before("return False"),
            at("chat_calls.begins_anew").before("return False"),
        ],
        "Two calls arrive in a dialect",
        "The calls that were run are not those that the model made",
    ),
    Defect(
        "Thinking is not sent back with its tool call",
        [at("chat_decoder.ChatDecoder.close_block", "end_text()").argument(1).becomes("None")],
        "The model thinks, calls a tool and is called again",
        "must carry the reasoning_content",
    ),
    Defect(
        "Every chunk is taken to have a choice",
        [
            at("chat_decoder.ChatDecoder.read", 'A.get("choices")').becomes(
                '[{}] if A.get("usage") else [A["choices"][0]]'
            )
        ],
        "An answer arrives in a dialect",
        "was marked as an error",
    ),
    Defect(
        "Only OpenAI's word for running out of room is known",
        [at("chat_decoder.ChatDecoder.end", "REASONS.get(A)").becomes('A if A == "model_length" else IT')],
        "Running out of room has another name, as from Mistral",
        "The turn gives the wrong reason for finishing",
    ),
    Defect(
        "Thinking is read under one name only",
        [at("chat_decoder.ChatDecoder.delta", "THINKING_FIELDS").becomes('["reasoning_content"]')],
        "The model thinks in a dialect",
        "The thinking shown is not what the model thought",
    ),
    Defect(
        "Running totals of tokens are added up",
        [ADDED_USAGE.becomes("self.turn.output.usage + B if self.turn.output.usage else B")],
        "The counts arrive in a dialect",
        "The turn's token counts are wrong",
    ),
    Defect(
        "Each half of an emoji is encoded alone",
        [at("output.RunOutput.add_text").before('text = text.encode(errors="replace").decode()')],
        "The provider sends an emoji in two halves",
        _NOT_THE_ANSWER,
    ),
    Defect(
        "A body that is not whole JSON is waited on for more",
        [at("submit.read_submit", "ValidationError").handler.before("await request.receive()")],
        "Half of a request arrives during someone's answer",
        "The backend never finished its reply",
    ),
]
