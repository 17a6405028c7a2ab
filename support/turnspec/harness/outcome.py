"""What the engine hands to the report. These shapes are part of the results file."""

import re
from collections.abc import Callable
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

ScenarioStatus = Literal[
    "passed", "failed", "expected_failure", "suggestion", "unsupported", "error", "not_run"
]
Lane = Literal["model", "agent", "reader", "backend", "store"]
MomentKind = Literal["note", "text", "tool", "hold", "release", "drop", "resume", "stop", "fault", "ending"]
# What explains a failure, whichever promise was under test.
Cause = Literal["crash", "unreadable stream", "refused request", "refused call", "stale expectation"]
# What the History shows to be wrong, whichever check met it.
Diagnosis = Literal[
    "shared conversation",
    "replaced turn",
    "doubled turn",
    "changed order",
    "lost question",
    "overtaken answer",
    "lasting refusal",
    "asked again",
    "lost decision",
    "unshown result",
    "state in one process",
    "hidden failure",
    "fatal call",
    "repeated answer",
]
# Quoted words, and ids.
PARTICULARS = re.compile(r'"[^"]*"|“[^”]*”|(?<![\w-])(?=[\w-]{8})[\w-]*\d[\w-]*|\[\d+\]')


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Gap(Record):
    """Stands in a list for the entries that were cut from it."""

    cut: int


class Moment(Record):
    at_ms: float  # since the scenario began, as is every `at_ms`
    lane: Lane
    kind: MomentKind
    label: str
    turn: int | None = None  # its place in the evidence's turns, if it is about one


class SeenFrame(Record):
    """A frame as it reached the reader, before any translation or de-duplication."""

    at_ms: float
    connection: int  # 1, then 2 after a resume, and so on
    id: str
    data: str


class SeenText(Record):
    at_ms: float
    kind: Literal["message", "reasoning"]
    text: str


class TurnRecord(Record):
    prompt: str | None  # None when the turn only answers a tool call
    response: dict[str, Any] | None  # the Response as far as the reader got
    deeds: list[str] = []  # what else the reader did to begin it, such as allowing a call
    frames: list[SeenFrame] = []
    text: list[SeenText] = []
    conversation: int = 0  # the scenario's conversations are numbered as they begin
    asked_at_ms: float | None = None
    ended_at_ms: float | None = None  # when the reader got its ending
    item_times: dict[str, float] = {}  # when each item of the response reached the reader, by its id


class ModelCall(Record):
    at_ms: float
    api: str
    body: Any  # what the model was sent; headers are never recorded
    outcome: str
    purpose: str = ""  # if it comes of a question that the suite asked for itself


class SentRequest(Record):
    """A request to the backend, and the beginning of its reply."""

    at_ms: float
    method: str
    url: str
    headers: dict[str, str] = Field(default={}, exclude=True, repr=False)  # a report has only the curl line
    body: str = ""
    size: int = 0  # of the whole body, in bytes
    status: int | None = None
    reply: str = ""
    times: int = 1  # that it was sent in a row. The reply is the last one
    purpose: str = ""  # why the suite sent it, if it is no part of the scenario
    script: list[str] = []  # what the model did at each call for this question
    curl: str = ""


class Measure(Record):
    name: str
    measured: float
    budget: float
    unit: str


class Screenshot(Record):
    webp: str  # in base64
    words: str = Field(exclude=True, repr=False)  # all that were on the page, to be searched for secrets


class Evidence(Record):
    turns: list[TurnRecord] = []
    timeline: list[Moment] = []
    model_calls: list[ModelCall] = []
    requests: list[SentRequest] = []  # only if something failed
    measures: list[Measure] = []
    screenshots: list[Screenshot] = []
    log: str = ""  # what the backend logged during the scenario


class RequestPart(Record):
    """A piece of a request that the provider refused, such as one message of its history."""

    path: str
    text: str
    at_fault: bool = False


class Failure(Record):
    message: str
    expected: str | None = None
    seen: str | None = None
    event: str | None = None  # the data of the first frame that went wrong
    traceback: str | None = None
    seen_in: list[str] = []  # for a law: each scenario where it was broken, by its name and location
    cause: Cause | None = None
    kind: str = ""  # a short, stable name for what went wrong. A law lists each that it saw, with commas
    request: list[RequestPart] = []
    fault: str = ""  # a diagnosis, or a way to break a law. Failures that share one are one finding
    like: str = ""  # the fault that it is taken for, if a plainer scenario has shown that one
    replays: int = 0  # how often the scenario was played again
    repeats: int = 0  # how many of those showed this failure

    @property
    def wording(self) -> str:
        """The complaint, without what differs between two occurrences of one fault."""
        return PARTICULARS.sub("", self.message.partition("\n")[0])

    @property
    def kinds(self) -> set[str]:
        return set((self.kind or "other").split(", "))

    def add_occurrence(self, other: "Failure", place: str) -> None:
        """For a law. Only the first violation keeps its evidence, but each new kind is told."""
        self.seen_in.append(place)
        if other.fault == self.fault and not self.replays:
            self.replays, self.repeats = other.replays, other.repeats
        if other.kinds - self.kinds:
            self.kind = ", ".join(sorted(self.kinds | other.kinds))
            self.message += f"\nIn {place}: {other.message}"


class StepResult(Record):
    is_check: bool = False
    status: Literal["passed", "not_checked", "stopped"] = "passed"
    note: str | None = None  # what the backend lacks, if it was not checked


class Outcome(Record):
    """What became of a scenario. Under behave it is left on the scenario, as `turnspec_outcome`."""

    status: ScenarioStatus
    reason: str | None = None  # why it is unsupported, expected to fail, a suggestion, or not run
    failure: Failure | None = None
    violations: dict[str, Failure] = {}  # of the laws, by their names
    steps: list[StepResult] = []  # those that were begun
    seconds: float = 0
    interrupted: bool = False
    cold_route: str | None = None  # one that kept the scenario waiting, the first time that it was used
    evidence: Evidence = Evidence()
    _fetch_evidence: Callable[[], Evidence] | None = None

    @property
    def failures(self) -> list[Failure]:
        return [*filter(None, [self.failure]), *self.violations.values()]

    def put_evidence_away(self, fetch: Callable[[], Evidence]) -> None:
        self.evidence, self._fetch_evidence = Evidence(), fetch

    def whole_evidence(self) -> Evidence:
        return self._fetch_evidence() if self._fetch_evidence else self.evidence


class Unclaimed(Record):
    """A capability that the backend does not claim."""

    name: str
    line: str | None  # what to add to turnspec.toml; None if the protocol cannot express it


class RunFacts(Record):
    """What is known of a run as a whole. Under behave it is `config.turnspec_run`."""

    backend: str = ""
    store: str | None = None
    problem: str | None = None  # why the run as a whole could not tell
    unserved: list[str] = []  # requests that the scripted provider could not serve
    rerun: str = "behave"  # the command to which a scenario's `file:line` is added to run it again
    claims: list[str] = []
    unclaimed: list[Unclaimed] = []
    is_guarded: bool = False  # whether the suite started the backend behind its proxy
    refused_hosts: list[str] = []
    reached_hosts: list[str] = []
    sends_no_history: bool = False
    cold_routes: list[str] = []  # too slow the first time, and in time when the scenario was played again

    def merge(self, other: "RunFacts") -> None:
        """Takes in what another job knows."""
        for name, theirs in other:
            ours = getattr(self, name)
            if isinstance(ours, list):
                ours += [each for each in theirs if each not in ours]
            elif not ours:
                setattr(self, name, theirs)
