"""Why the model's words did not reach the reader, and what to change."""

import textwrap
from dataclasses import dataclass

import httpx

from turnspec.harness._transports import BrokeOff
from turnspec.harness.backends.external import External
from turnspec.harness.discovery.opening import OpeningConversation, converse
from turnspec.harness.discovery.probe import Probe, Refusal
from turnspec.harness.errors import BrokenPromise, CannotTell
from turnspec.protocol import ProtocolError
from turnspec.replay import ScriptedProvider, usual_addresses

_SHOWN_CHARACTERS, _SHOWN_LINES = 900, 12


@dataclass(frozen=True, kw_only=True)
class SetupAdvice:
    """What a person can change, which is a file for `check` and flags for `init`."""

    address: str = "Check `url`, `protocol` and [routes]."
    credentials: str = "Give it what it needs under [headers] or [login]."
    body: str = "Check `protocol` and [body]."
    reading: str = "Check `protocol`, or describe the reply with `turnspec init`."
    variable: str = 'set that one to "{provider}/v1" under [environment]'
    slow: str = "If it is only slow, raise `patience_seconds`, or give `ready` a path."
    side_call: str = "If it needs a particular reply to one of them, give that under [side_calls]."


def check_setup(backend: External, provider: ScriptedProvider) -> str | None:
    """Holds the opening conversation. Gives the set-up fault, if nothing could be judged."""
    opening = converse(backend, backend.session, provider)
    if not (opening.was_answered and backend.opening) or opening.questions[0].driver_failed:
        return setup_fault(opening, backend, provider, SetupAdvice())
    if backend.tools and backend.offered_as("lookup") not in backend.opening.tools:
        return (
            "The backend is told of the suite's tools, and offered the model none of them. Have it list them "
            f"from {backend.tools.tools_url} or {backend.tools.mcp_url}, or take them out of turnspec.toml."
        )
    for tool, steps in provider.via.items():
        if not {tool, *steps} & {*backend.opening.tools}:
            offered = ", ".join(backend.opening.tools) or "no tool"
            return f'`via` does not lead to "{tool}": the model is offered none of its calls, but {offered}.'
    backend.heal()
    return None


def setup_fault(
    opening: OpeningConversation, backend: External, provider: ScriptedProvider, advice: SetupAdvice
) -> str:
    question = opening.questions[0]
    if isinstance(question.problem, CannotTell):
        return str(question.problem)
    if question.driver_failed:
        return (
            f"The driver could not be used: {question.problem!r}. Its `stream` must return an httpx.Request, "
            "and its `translator` a function that gives events."
        )
    cause = _cause(opening, provider, advice, started=backend.has_command)
    if crash := backend.crash():
        return f"The first question brought the backend down. {crash.report}"
    has_failed = (
        question.refusal.status >= 500 if question.refusal else isinstance(question.problem, BrokeOff)
    )
    return f"{cause}\n{backend.log_tail()}".strip() if has_failed else cause


def _cause(
    opening: OpeningConversation, provider: ScriptedProvider, advice: SetupAdvice, *, started: bool
) -> str:
    question = opening.questions[0]
    refusals = [f"POST {call.path} ({call.refusal})" for call in opening.calls if call.refusal]
    if not_served := [*provider.unserved, *refusals]:
        mend = (
            "Have it send the key that its command is given, in OPENAI_API_KEY, GEMINI_API_KEY and the like."
            if "this run's key" in not_served[0]
            else "Turn that feature off for the run, or check the base URL that it is given."
        )
        return f"The backend made a request that the scripted model cannot serve: {not_served[0]}. {mend}"
    if opening.calls:
        return _after_a_call(opening, advice)
    return _before_any_call(question, advice) or _never_called(
        question, provider.url, advice, started=started
    )


def excerpt(text: str) -> str:
    """A reply, indented, with nothing in it that a terminal would act on."""
    lines = text[:_SHOWN_CHARACTERS].splitlines()[:_SHOWN_LINES]
    shown = ("".join(letter if letter.isprintable() else "\ufffd" for letter in line) for line in lines)
    cut = len(text) > _SHOWN_CHARACTERS or len(text.splitlines()) > _SHOWN_LINES
    return textwrap.indent("\n".join([*shown, *["…"] * cut]) or "(nothing)", "    ")


def _before_any_call(question: Probe, advice: SetupAdvice) -> str | None:
    problem = question.problem
    if question.refusal and question.refusal.status < 500:
        return _refused(question.refusal, advice)
    if isinstance(problem, BrokeOff | httpx.TransportError) and not question.reader.answered:
        return f"The backend gave no reply to the question: {problem}. {advice.address}"
    if isinstance(problem, BrokenPromise | ProtocolError) and not question.refusal:
        return _unreadable(question, advice)
    return None


def _refused(refusal: Refusal, advice: SetupAdvice) -> str:
    request, said = f"{refusal.request.method} {refusal.request.url.path}", excerpt(refusal.summary)
    if 300 <= refusal.status < 400:
        location = excerpt(refusal.headers.get("location", "")).strip()
        return (
            f"The backend redirected {request} ({refusal.status}) to {location}. "
            f"Name that address instead, unless it is a login page. {advice.address}"
        )
    if refusal.status in {404, 405}:
        return f"The backend has no route for {request}. {advice.address} It said:\n{said}"
    if refusal.status == 429:
        return f"The backend's own quota turned {request} away. Raise its limit for the run. It said:\n{said}"
    mend = advice.credentials if refusal.status in {401, 403} else advice.body
    return f"The backend refused {request}. {mend} It said:\n{said}"


def _after_a_call(opening: OpeningConversation, advice: SetupAdvice) -> str:
    question = opening.questions[0]
    if opening.marks(question.raw) or (
        isinstance(question.problem, BrokenPromise | ProtocolError) and not question.refusal
    ):
        return _unreadable(question, advice)
    calls = f"{len(opening.calls)} call{'s' * (len(opening.calls) > 1)}"
    return (
        f"The backend made {calls} to the scripted model, but showed the reader none of its words. "
        f"{advice.side_call} {_outcome(question, advice)}"
    )


def _unreadable(question: Probe, advice: SetupAdvice) -> str:
    problem, reply = question.problem, question.raw
    why = str(problem).splitlines()[0].rstrip(".") if problem else "The answer was not found in it"
    if isinstance(problem, BrokenPromise):
        why += f" (it is {problem.seen or 'of no stated type'})" if problem.expected else ""
        reply = reply or problem.event or (stream.beginning if (stream := question.reader.stream) else "")
    return f"The backend's reply could not be read. {why}. {advice.reading} It began:\n{excerpt(reply)}"


def _never_called(question: Probe, provider_url: str, advice: SetupAdvice, *, started: bool) -> str:
    variables = ", ".join(usual_addresses(provider_url))
    mend = (
        f"It was started with {variables}, among others. If it reads another variable, {advice.variable}."
        if started
        else f"Start it with whichever it reads of {variables}, and with made-up keys."
    )
    outcome = _outcome(question, advice)
    if question.refusal:  # its own failure is the likelier cause
        return f"The backend failed, and never called the scripted model. {outcome}\n{mend}"
    return f"The backend never called the scripted model, so nothing can be judged. {mend} {outcome}"


def _outcome(question: Probe, advice: SetupAdvice) -> str:
    if refusal := question.refusal:
        return f"It answered {refusal.request.method} {refusal.request.url.path}:\n{excerpt(refusal.summary)}"
    if (response := question.response) and response.error:
        return f"The turn ended in the error:\n{excerpt(response.error.message)}"
    if question.text or question.raw:
        return f"It answered:\n{excerpt(question.text or question.raw)}"
    return "Its reply was empty." if question.over else f"It did not answer in time. {advice.slow}"
