"""One realistic mistake in a backend, made by editing a copy of the source."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Defect:
    mistake: str  # in a reviewer's words, for the published table
    file: str  # within the turnspec package
    edits: dict[str, str]  # each text must occur in the file exactly once
    scenario: str  # the name of the scenario or outline that must fail
    says: str  # what its failure must say
    on_convex: bool = False  # the pipeline stores its runs under convex-test
