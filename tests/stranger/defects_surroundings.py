"""Defects that show only in a long conversation, behind a proxy, in a dialect, or with a careless client."""

from tests.stranger.defect import Defect

_REFUSED = "The provider refused the backend's call"
_STUCK = "The reader's answer is not what the model said"
_HANGS_UP = "so the proxy hangs up"
_BUFFERS = "does not ask a proxy to stop buffering"
_HALF = "The model was sent half of a character"
_TWO_CALLS = "Two calls arrive in a dialect"
_NOT_AS_MADE = "not those that the model made"
_WANTED_BACK = "The model thinks, calls a tool and is called again"
_ANSWER = "An answer arrives in a dialect"
_PAUSE = "The model pauses in the middle of a sentence"

DEFECTS = [
    # Long conversations
    Defect("keeps-the-last-20-messages", "Short turns push a turn with tools out, step by step", _REFUSED),
    Defect("keeps-the-last-100-messages", "Every turn uses more tools than the last", _REFUSED),
    Defect("drops-messages-until-they-fit", "The model says a great deal before each tool call", _REFUSED),
    Defect("trims-the-instructions-too", "The thirtieth question", "no longer sent its instructions"),
    Defect("loads-the-oldest-messages", "The thirtieth question", "not sent the turn before"),
    Defect("resends-what-was-too-long", "The reader pastes in a whole book", _STUCK),
    Defect("resends-what-was-too-long", "A tool returns a whole book", _STUCK),
    Defect("resends-what-was-too-long", "Four long answers no longer fit", _STUCK),
    # Behind a proxy
    Defect("sends-no-keep-alives", "The model is slow to begin", _HANGS_UP),
    Defect("sends-one-keep-alive", _PAUSE, _HANGS_UP),
    Defect("resumes-with-no-keep-alives", "The reader comes back during a pause", _HANGS_UP),
    Defect("keeps-alive-only-for-the-model", "A tool takes its time", _HANGS_UP),
    Defect("leaves-buffering-on", "An answer begins", _BUFFERS),
    Defect("resumes-with-buffering-on", "An answer is picked up again", _BUFFERS),
    # Dialects
    Defect("tells-calls-apart-by-index", _TWO_CALLS, _NOT_AS_MADE, row="no index"),
    Defect("joins-the-pieces-of-a-name", _TWO_CALLS, _NOT_AS_MADE, row="name on every piece"),
    Defect("runs-calls-only-when-told-to", _TWO_CALLS, _NOT_AS_MADE, row="stop after a call"),
    Defect(
        "parses-empty-arguments",
        "A call with no arguments has none at all, as from Claude through OpenRouter",
        "never",
        waits=True,
    ),
    Defect("drops-thinking-after-a-call", _WANTED_BACK, "must carry the reasoning_content"),
    Defect("drops-call-signatures", _WANTED_BACK, "must carry the extra_content", row="signatures"),
    Defect("expects-a-choice-in-every-chunk", _ANSWER, "was marked as an error"),
    Defect("skips-the-delta-that-finishes", _ANSWER, _STUCK, row="last words"),
    Defect(
        "misses-errors-beside-choices",
        "The failure comes as one more chunk, as from OpenRouter",
        "was marked as completed",
    ),
    Defect("knows-one-name-for-thinking", "The model thinks in a dialect", "The thinking shown is not"),
    Defect("adds-up-running-totals", "The counts arrive in a dialect", "token counts are wrong"),
    # Cuts inside a character
    Defect("cuts-titles-in-utf-16", "A question and its answer are full of emoji", _HALF),
    Defect(
        "shortens-results-in-utf-16",
        "A tool's result is full of emoji, and long enough to be shortened",
        _HALF,
        row="Waves",
    ),
    Defect("encodes-each-delta-alone", "The provider sends an emoji in two halves", _STUCK),
    # Other chapters
    Defect(
        "waits-on-silence-for-ever",
        "The provider goes quiet and stays on the line",
        "never got an ending",
        protocol="ag-ui",
        waits=True,
    ),
    Defect("resuming-nothing-raises", "Rejoining a conversation that never began", "with status 500"),
    Defect(
        "dies-at-broken-json", "Half of a request arrives during someone's answer", "never finished its reply"
    ),
    Defect(
        "history-lives-in-memory",
        "The reader asks another question after a deploy",
        "not sent the conversation as it happened",
    ),
    Defect(
        "restart-leaves-turns-open",
        "The reader gives up on an answer that died with the backend, and asks again",
        "never got an ending",
        waits=True,
    ),
    Defect(
        "never-flushes-the-compressor",
        "Each word arrives before the model says the next",
        "while the model paused",
        protocol="ag-ui",
        waits=True,
    ),
    Defect(
        "stores-small-results-alone",
        "A tool's result is larger than a database's largest document",
        "What is stored differs",
    ),
]
