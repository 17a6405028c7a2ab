"""The defects that only `turnspec explore` finds, each with its oracle and a story that shows it."""

from typing import NamedTuple


class Hidden(NamedTuple):
    oracle: str
    turns: str  # the variations of each, for the tests: the search is told nothing

    @property
    def story(self):
        return (*(tuple(turn.split(", ")) for turn in self.turns.split(" / ")), ("carry on",))


HIDDEN = {
    "late-stop-stops-the-regenerated-answer": Hidden("carries-on", "stop late / regenerate"),
    "stop-after-rejoining-saves-twice": Hidden("stored", "drop, stop"),
    "failure-after-rejoining-crashes": Hidden("alive", "report an error, drop"),
    "rejoining-after-a-retry-repeats-words": Hidden("faithful", "fail once, drop"),
    "restart-brings-back-edited-turns": Hidden(
        "own-history", "think / think / edit the first question, restart"
    ),
    "stop-after-a-tool-loses-its-result": Hidden("accepted", "use a tool, stop"),
    "edit-keeps-the-cache-of-a-long-chat": Hidden("own-history", "talk for long / edit the first question"),
    "regenerating-adds-a-cut-answers-tokens": Hidden("counted", "reach its token limit / regenerate"),
    "denial-blocks-later-tools": Hidden("paired", "deny a call / use a tool"),
    "failure-makes-the-chat-public": Hidden("private", "report an error, have another user open it"),
}
