"""One realistic mistake in the stranger, and what the suite must say of it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Defect:
    switch: str
    scenario: str  # the name of the scenario or outline that is played
    says: str  # what the failure must say
    law: str = ""  # the law that must be broken; without one, it is the scenario that must fail
    row: str = ""  # of an outline, the first row that holds these words is played
    protocol: str = "ai-sdk"
    finding: str = ""  # words in the title of the one finding that the scenario must give
    unclaimed: str = ""  # capabilities that the backend then does not claim
    waits: bool = False  # it shows only as something that never happens, so patience is short
    freezes: bool = False  # the page, so it would get in the way of other defects
    stops_the_run: bool = False  # no answer can be read at all, which is told as a set-up fault
