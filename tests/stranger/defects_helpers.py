"""Defects in the calls that a backend makes beside the one for the answer."""

from tests.stranger.defect import Defect

_DOWN = "Each helper is down in turn"

DEFECTS = [
    Defect(
        "embeds-outside-the-turn", _DOWN, 'a bare 500, and no error that an app can show. The "embedding"'
    ),
    Defect("failed-guardrail-leaves-a-blank", _DOWN, 'no word of why. The "guardrail" model had failed'),
    Defect(
        "failed-search-clears-the-chat",
        "Each helper is down for one question, and recovers",
        "no longer sent the earlier turn",
    ),
    Defect(
        "waits-on-embeddings-for-ever",
        "Each helper falls silent",
        "never got an ending",
        protocol="ag-ui",
        waits=True,
    ),
    Defect(
        "stop-misses-the-guardrail",
        "The reader stops a turn that waits for a helper",
        'call to the "guardrail" model was left open',
        waits=True,
    ),
    Defect(
        "shows-words-before-the-verdict",
        "The guardrail is slower than the answer",
        'The reader saw "The safe"',
    ),
    Defect("failed-summary-loses-the-old-turns", "The call for a summary fails", "neither it nor the turns"),
    Defect(
        "returns-a-sub-agents-deltas", "The tool hands its work to a sub-agent, which streams", "in pieces"
    ),
    Defect(
        "tries-bare-and-shows-the-error",
        "The provider's error names something private",
        'The reader saw "Zq81"',
    ),
]
