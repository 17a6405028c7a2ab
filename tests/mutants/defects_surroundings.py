"""Defects for the chapters Long conversations, Behind a proxy and Dialects, and for text that is cut."""

from tests.mutants.defect import Defect
from tests.mutants.files import FEEDS, MODEL_TURN, OUTPUT, SUBMIT

_CHAT_DECODER = "providers/chat_decoder.py"
_NOT_THE_ANSWER = "The reader's answer is not what the model said"

DEFECTS = [
    Defect(
        "A request to OpenAI is cut down to its last 20 items",
        "providers/_openai_request.py",
        {'"input": _input(model, request)': '"input": _input(model, request)[-20:]'},
        "Short turns push a turn with tools out, step by step",
        "The provider refused the backend's call",
    ),
    Defect(
        "The first ten turns are kept, not the last ten",
        MODEL_TURN,
        {"turns=[*turn.history, ": "turns=[*turn.history[:10], "},
        "The thirtieth question",
        "The model was not sent the turn before",
    ),
    Defect(
        "A question that was too long stays in the history as an empty one",
        "providers/history.py",
        {
            "        said: list[Said] = []\n": "        said: list[Said] = []\n        self._exchanges[-1].prompts += [] if turn.parts else ['']\n"
        },
        "The reader pastes in a whole book",
        "The provider refused the backend's call",
    ),
    Defect(
        "A refusal as too long is not met with less history",
        MODEL_TURN,
        {"if spare > 0 else None": "if False else None"},
        "A small model refuses, and is sent less without the reader noticing",
        _NOT_THE_ANSWER,
    ),
    Defect(
        "Keep-alives stop after the first",
        FEEDS,
        {
            "elif beats != self._beats:\n                    beats = self._beats": "elif -1 != beats != self._beats:\n                    beats = -1"
        },
        "The model pauses in the middle of a sentence",
        "so the proxy hangs up",
    ),
    Defect(
        "A stream leaves a proxy's buffering on",
        "pipeline/_api/replies.py",
        {'"x-accel-buffering": "no"': '"x-accel-buffering": "yes"'},
        "An answer begins",
        "The stream does not ask a proxy to stop buffering",
    ),
    Defect(
        "Tool calls are told apart by their index alone",
        "providers/_chat_calls.py",
        {"if call is None or (name and call.name and _is_another(call, id_, name)):": "if call is None:"},
        "Two calls arrive in a dialect",
        "The calls that were run are not those that the model made",
    ),
    Defect(
        "Thinking is not sent back with its tool call",
        _CHAT_DECODER,
        {'{"field": field} if field else None': "None"},
        "The model thinks, calls a tool and is called again",
        "must carry the reasoning_content",
    ),
    Defect(
        "Every chunk is taken to have a choice",
        _CHAT_DECODER,
        {'(event.get("choices") or [{}])[0]': '{} if event.get("usage") else event["choices"][0]'},
        "An answer arrives in a dialect",
        "was marked as an error",
    ),
    Defect(
        "Only OpenAI's word for running out of room is known",
        _CHAT_DECODER,
        {"max_tokens model_length ": "max_tokens "},
        "Running out of room has another name, as from Mistral",
        "The turn gives the wrong reason for finishing",
    ),
    Defect(
        "Thinking is read under one name only",
        _CHAT_DECODER,
        {'("reasoning_content", "reasoning")': '("reasoning_content",)'},
        "The model thinks in a dialect",
        "The thinking shown is not what the model thought",
    ),
    Defect(
        "Running totals of tokens are added up",
        MODEL_TURN,
        {"self.earlier_usage + event if self.earlier_usage": "output.usage + event if output.usage"},
        "The counts arrive in a dialect",
        "The turn's token counts are wrong",
    ),
    Defect(
        "Each half of an emoji is encoded alone",
        OUTPUT,
        {
            'if "\\ud800" <= text[-1:] <= "\\udbff":': "if False:",
            'text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")': 'text.encode(errors="replace").decode()',
        },
        "The provider sends an emoji in two halves",
        _NOT_THE_ANSWER,
    ),
    Defect(
        "A body that is not whole JSON is waited on for more",
        SUBMIT,
        {
            "    except ValidationError as error:\n": "    except ValidationError as error:\n        await request.receive()\n"
        },
        "Half of a request arrives during someone's answer",
        "The backend never finished its reply",
    ),
]
