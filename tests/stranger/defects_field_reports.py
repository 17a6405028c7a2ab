"""Defects from public bug reports that were chosen blind. Others of those reports had a defect already."""

from tests.stranger.defect import Defect

_ERROR = "was marked as an error"

DEFECTS = [
    Defect("never-asks-for-usage", "Two turns with different counts", "token counts are wrong", "counted"),
    Defect(
        "waits-for-a-role", "An answer arrives in a dialect", "never got an ending", row="no role", waits=True
    ),
    Defect("refuses-an-empty-call-type", "Two calls arrive in a dialect", _ERROR, row="empty types"),
    Defect(
        "repair-moves-the-save-offset",
        "Three questions in a row get no answer",
        "is missing from the store",
        waits=True,
    ),
    Defect(
        "stop-ends-everyones-turns",
        "Someone else is halfway through an answer",
        "not what the model said",
        row="presses stop",
    ),
    Defect(
        "an-error-replaces-the-conversation",
        "An answer is followed by one that fails",
        "lacks an answer",
        "kept",
        waits=True,
    ),
    Defect("streams-no-calls", "Two calls are made at once", "What is stored differs", "agreed"),
    Defect(
        "sends-empty-placeholders",
        "The last turn had no words, and the provider is as strict as Mistral or Moonshot",
        "must not be empty",
    ),
    Defect(
        "a-call-clears-unfinished-thinking",
        "The model thinks, calls a tool and is called again",
        "must carry the reasoning_content",
    ),
    Defect(
        "stop-at-an-approval-deletes-the-chat",
        "Wherever the reader presses Stop",
        "while a call waits for approval",
        waits=True,
    ),
    Defect("every-decision-fails", "The reader allows the call", "ran the wrong number of times"),
]
