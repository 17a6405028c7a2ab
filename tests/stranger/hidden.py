"""The defects that only `turnspec explore` finds, each with the oracle that must name it."""

HIDDEN = {
    "late-stop-stops-the-regenerated-answer": "carries-on",
    "stop-after-rejoining-saves-twice": "agreed",
    "failure-after-rejoining-crashes": "alive",
    "rejoining-after-a-retry-repeats-words": "faithful",
    "restart-brings-back-edited-turns": "own-history",
    "stop-after-a-tool-loses-its-result": "accepted",
    "edit-keeps-the-cache-of-a-long-chat": "own-history",
    "regenerating-adds-a-cut-answers-tokens": "counted",
    "denial-doubles-later-results": "paired",
    "failure-makes-the-chat-public": "private",
}
