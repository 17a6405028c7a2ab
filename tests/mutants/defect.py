"""One realistic mistake in a backend, made by changing its source."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Defect:
    mistake: str  # in a reviewer's words, for the published table
    changes: list  # see changes.py
    scenario: str  # the name of the scenario or outline that must fail
    says: str  # what its failure must say
    on_convex: bool = False  # the pipeline stores its runs under convex-test
