"""What to tell the owner of a backend that breaks a promise.

A promise carries its own advice: a `@severity.*` tag, and the lines `Finding:`, `Harm:` and `Mend:` in its
description. A cause that the harness recognises, whichever promise was under test, has its advice here.
"""

import re
from collections.abc import Iterable
from typing import Literal, Self, get_args

from turnspec.harness.outcome import Cause, Record

Severity = Literal["critical", "major", "minor"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)  # worst first
SEVERITY_TAG = "severity."

_LABEL = re.compile(r"^(finding|harm|mend)[ \t]*:", re.IGNORECASE | re.MULTILINE)


class Advice(Record):
    finding: str | None = None
    harm: str | None = None
    mend: str | None = None
    severity: Severity | None = None

    def over(self, general: "Advice") -> Self:
        """A copy, with its gaps filled from a more general one."""
        return self.model_copy(update={name: value for name, value in general if not getattr(self, name)})


def split_advice(paragraphs: Iterable[str], tags: Iterable[str]) -> tuple[list[str], Advice]:
    """A description's ordinary paragraphs, and the advice that was written among them."""
    prose, written = [], {}
    for paragraph in paragraphs:
        before, *labelled = _LABEL.split(paragraph)
        prose += [before.strip()] if before.strip() else []
        for label, text in zip(labelled[::2], labelled[1::2], strict=True):
            written[label.lower()] = " ".join(text.split())
    named = {tag.lower() for tag in tags}
    severity = next((each for each in SEVERITIES if SEVERITY_TAG + each in named), None)
    return prose, Advice(**written, severity=severity)


def advice_for_any(promise: str) -> Advice:
    return Advice(
        finding=f"Broken: {promise}",
        harm=f"Users cannot rely on this: {promise.rstrip('.')}.",
        mend="Compare what was expected with what was seen, then follow the scenario's timeline to the first "
        "place where they part. Change the backend there, or the scenario if it asks for the wrong thing.",
        severity="major",
    )


ORDINARY_TURN = Advice(
    harm="It happens in an ordinary turn, with nothing going wrong, so any user may meet it.",
    mend="Make what was seen match what was expected in the first scenario, which is the simplest. The "
    "others fail in the same words, so one change is likely to mend them all.",
    severity="major",
)
SETTING_THE_SCENE = Advice(
    harm="It happened in a step that only sets the scene, so the scenario never got to its own promise.",
    mend="Follow the requests to the first reply that is wrong, and mend the backend there.",
    severity="major",
)
FOR_CAUSE: dict[Cause, Advice] = {
    "crash": Advice(
        finding="The backend's process crashes",
        harm="One turn takes the whole server down. Every answer in progress is lost, for every user, and "
        "nobody is served until something starts it again.",
        mend="Catch the error that the log shows, and end that one turn with an error event. Most often the "
        "provider's stream has failed and something that reads it has no handler: give every consumer of "
        "that stream a `catch`, above all a background copy kept for resuming or storing. In Node.js, one "
        "unhandled rejection ends the process.",
        severity="critical",
    ),
    "unreadable stream": Advice(
        finding="The stream holds an event that its protocol does not allow",
        harm="A client that follows the protocol gives up at that event, and the reader loses the answer.",
        mend="Correct the field that is named, where the backend builds that kind of event. Building events "
        "with the protocol's own types or encoder keeps them valid.",
        severity="major",
    ),
    "refused request": Advice(
        finding="The backend refuses a request that it should serve",
        harm="The reader gets an HTTP error in place of the answer.",
        mend="For a 5xx status, mend the error that the backend logs on that route. For a 4xx, compare "
        "`[routes]`, `[headers]` and `[body]` in turnspec.toml with what the backend expects.",
        severity="major",
    ),
    "refused call": Advice(
        finding="The backend sends the model a request that its provider refuses",
        harm="The turn fails. If the part at fault comes from the stored conversation, so does every later "
        "turn of it.",
        mend="Correct or leave out the marked part where the backend builds its request to the model.",
        severity="critical",
    ),
    "stale expectation": Advice(
        finding="A scenario that was expected to fail now passes",
        harm="While it stays listed, the run would not notice if it broke again.",
        mend="Remove its line from `[expected_failures]` in turnspec.toml.",
        severity="minor",
    ),
}
