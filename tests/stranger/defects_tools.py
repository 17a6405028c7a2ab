"""Defects that show only with tools that the suite serves."""

from tests.stranger.defect import Defect

DEFECTS = [
    Defect("stop-leaves-the-tool-running", "A tool is running", "was never interrupted", waits=True),
    Defect(
        "tools-wait-for-each-other", "Calls made together run together", "never got an ending", waits=True
    ),
    Defect(
        "pairs-results-as-they-finish", "The second call finishes before the first", "another call's result"
    ),
    Defect("tool-failure-ends-the-turn", "The tool itself fails", "The reader saw no tool result"),
    Defect(
        "retry-runs-tools-again", "The suite counts the runs of a tool", "started the wrong number of times"
    ),
    Defect(
        "retry-starts-the-turn-again",
        "The call after a tool is turned away once",
        "wrong number of tool results",
    ),
]
