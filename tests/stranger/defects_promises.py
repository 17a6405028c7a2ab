"""Defects that break a promise, in the order of the chapters."""

from tests.stranger.defect import Defect

_NOT_THE_MODELS = "The reader's answer is not what the model said"
_NOT_THE_CONVERSATION = "The model was not sent the conversation as it happened"
_REFUSED = "The provider refused the backend's call"
_RUN = "A tool call was run, and should not have been"
_STOP = "The reader stops an answer halfway"
_THREE_CALLS = "The model makes three calls at once"
_AWKWARD = "The provider's stream arrives a few bytes at a time"

DEFECTS = [
    # Happy path
    Defect("haiku-is-opus", "A simple answer from Anthropic", "Another model was asked"),
    Defect("ignores-the-chosen-model", "A simple answer from Anthropic", "Another model was asked"),
    Defect("error-after-finish", "A simple answer from OpenAI", "was marked as an error"),
    Defect("thinks-aloud", "An Anthropic model thinks, then answers", "The turn holds other things"),
    Defect("model-never-hears-results", "The model reads a file before it answers", "sent another result"),
    Defect(
        "forgets-history", "A second question that makes sense only after the first", _NOT_THE_CONVERSATION
    ),
    Defect("swaps-token-counts", "Token counts reach the reader and the store", "token counts are wrong"),
    Defect(
        "runs-the-callers-tools",
        "The model asks the caller to list some files",
        "The turn holds other things",
        protocol="ag-ui",
    ),
    Defect(
        "rejoining-skips-what-was-missed", "The reader loses signal halfway through a story", _NOT_THE_MODELS
    ),
    Defect("words-go-to-the-latest-turn", "Two readers are both halfway through an answer", _NOT_THE_MODELS),
    # Reconnecting
    Defect(
        "buffers-the-answer",
        "The first words are shown before the last are written",
        "while the model paused",
        waits=True,
    ),
    Defect("rejoining-repeats-words", "The reader loses signal halfway through an answer", _NOT_THE_MODELS),
    Defect("replays-the-last-thousand-events", "Others join a very long turn near its end", "joined later"),
    Defect(
        "rejoining-skips-what-was-missed", "Others join halfway through", "joined later has a different turn"
    ),
    Defect(
        "replay-never-closes", "The answer is finished while the reader is away", "still open", waits=True
    ),
    # Stopping
    Defect(
        "leaving-stops-the-turn",
        "The reader closes the tab halfway through an answer",
        "stored answer is not",
        waits=True,
    ),
    Defect("stop-leaves-the-model-running", _STOP, "left its call to the model open", waits=True),
    Defect("stop-looks-finished", _STOP, "should have been marked as stopped"),
    Defect(
        "stop-misses-waiting-turns",
        "The turn is still waiting behind another",
        "never got an ending",
        waits=True,
    ),
    Defect("late-stop-wipes-the-answer", "The answer had already finished", "has changed since it ended"),
    # Provider trouble
    Defect("never-retries", "The provider turns the first try away", "should have been marked as completed"),
    Defect("ignores-retry-after", "The provider says how long to wait", "tried again too soon"),
    Defect("retries-at-once", "The provider stays down", "tried again at once"),
    Defect("retries-a-bad-key", "The provider does not accept the key", "called the wrong number of times"),
    Defect(
        "retries-mid-answer",
        "The provider fails halfway, and would answer differently a second time",
        _NOT_THE_MODELS,
    ),
    Defect(
        "early-end-looks-finished", "The answer breaks off", "marked as an error", row="end the stream early"
    ),
    Defect("errors-become-answers", "The answer breaks off", "marked as an error", protocol="ag-ui"),
    Defect("forgets-broken-answers", "The answer breaks off", "What is stored differs", waits=True),
    Defect("hides-the-token-limit", "The model runs out of tokens", "wrong reason for finishing"),
    Defect("swallows-refusals", "The model declines", _NOT_THE_MODELS),
    Defect("swallows-refusals", "The model will not help", "shown an empty answer", protocol="ag-ui"),
    Defect("runs-cut-off-calls", "The model is halfway through a tool call", _RUN),
    # Tools
    Defect("swaps-results", _THREE_CALLS, "model was given another call's result"),
    Defect("swaps-results", _THREE_CALLS, "model was given another call's result", protocol="ag-ui"),
    Defect("runs-the-first-call-alone", _THREE_CALLS, "The results do not match the calls"),
    Defect("runs-tools-twice", _THREE_CALLS, "The model was sent another result"),
    Defect(
        "counts-the-last-call-alone",
        "One call asks for a tool and a second one answers",
        "token counts are wrong",
    ),
    Defect("bad-call-ends-the-turn", "The model calls a tool that does not exist", "ended in an error"),
    Defect("failed-calls-look-fine", "The model's arguments are not JSON", "reported as a success"),
    Defect(
        "drops-the-callers-results",
        "The caller sends back what its tool found",
        "not sent the tool's result",
        protocol="ag-ui",
    ),
    Defect("reads-any-file", "The model reaches for a secret outside", "reported as a success"),
    Defect(
        "follows-links-out",
        "The model reaches for a secret outside",
        "was sent the secret",
        row="through a link",
        protocol="ag-ui",
    ),
    # Conversations
    Defect("history-skips-a-turn", "A third question", _NOT_THE_CONVERSATION),
    Defect("history-doubles-answers", "A third question", "more than once"),
    Defect(
        "history-loses-results",
        "An earlier turn had thinking and a tool in it",
        "The model was sent another result",
    ),
    Defect(
        "sends-unsigned-thinking",
        "The last turn went wrong",
        _REFUSED,
        row="broke off in the thinking claude",
    ),
    Defect(
        "sends-unanswered-calls",
        "The last turn went wrong",
        _REFUSED,
        row="left a tool call",
        protocol="ag-ui",
    ),
    Defect(
        "sends-unsigned-thinking", "The reader changes model after a turn with thinking and a tool", _REFUSED
    ),
    Defect("no-queue", "Two more questions arrive during an answer", _NOT_THE_CONVERSATION),
    # Crashes
    Defect(
        "keeps-chats-in-memory", "The whole backend is killed after a turn", "no finished turn", waits=True
    ),
    Defect(
        "restart-leaves-turns-open",
        "The whole backend is killed during an answer",
        "never got an ending",
        waits=True,
    ),
    Defect(
        "restart-leaves-turns-open",
        "The reader looks for an answer that died with the backend",
        "never got an ending",
        waits=True,
    ),
    # Awkward text and size
    Defect("decodes-each-chunk-alone", _AWKWARD, _NOT_THE_MODELS, row="Chinese"),
    Defect("deltas-in-ascii", _AWKWARD, _NOT_THE_MODELS),
    Defect("deltas-stop-at-2000-bytes", "An answer in ten thousand pieces", _NOT_THE_MODELS),
    Defect(
        "small-connection-pool",
        "Fifty people are all halfway through an answer",
        "while the model paused",
        waits=True,
    ),
]
