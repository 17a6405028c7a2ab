"""Works out the turnspec.toml that fits a backend, by asking it."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import httpx

from turnspec.harness.backends.external import External
from turnspec.harness.backends.model_provider import provider_for, start_provider
from turnspec.harness.backends.session import Session, json_of
from turnspec.harness.backends.target_file import target_of
from turnspec.harness.backends.target_secrets import note_secrets_of
from turnspec.harness.discovery import fields
from turnspec.harness.discovery.abilities import (
    BEGINNING,
    COUNTS,
    RICH,
    THOUGHT,
    Trials,
    observe,
    side_by_side,
)
from turnspec.harness.discovery.guesses import Table, guesses
from turnspec.harness.discovery.opening import QUESTIONS, OpeningConversation, converse, first_question
from turnspec.harness.discovery.question import Question
from turnspec.harness.discovery.setup_faults import SetupAdvice, excerpt, setup_fault
from turnspec.harness.drivers.driver import USUAL_MODEL
from turnspec.harness.errors import BrokenPromise, CannotTell
from turnspec.harness.secrets import SECRETS
from turnspec.protocol import SSEFrame
from turnspec.replay import Rejection, Reply, Say, ScriptedProvider

_ADVICE = SetupAdvice(
    address="Give --url the whole address that takes a question.",
    credentials="Give it what it needs with --header or --login.",
    body="Give --body the JSON that it expects, with {prompt} and {threadId} where those go.",
    reading="Describe it under [frames] (see `turnspec init --protocol custom`), or write a driver.",
    variable="put NAME={provider}/v1 at the start of --command",
    side_call="If it needs a particular reply to one of them, give that with --side-call.",
)
_QUIET_SECONDS = 2  # after the answer, for a stream that neither closes nor says that it is over
_TOKEN = re.compile(r"(?<!refresh)(?<!refresh_)(?<!csrf)(?<!csrf_)(token|jwt|key|access)$", re.IGNORECASE)
_CONVERSATION_ID = re.compile(r"(^|\.)((conversation|session|thread|chat)_?)?(id|uuid)$|^@$", re.IGNORECASE)
_FINDS = {"login": "token", "conversation": "id"}
_CUT_SHORT = ("length", "max_tokens", "max_output_tokens")


@dataclass
class Learned:
    table: Table
    capabilities: set[str]
    tools: list[str]  # that the backend offered the model
    notes: list[str] = field(default_factory=list)


def learn(given: Table, path: str, body: Table | None, protocol: str | None, folder: Path) -> Learned:
    """`given` says how to reach the backend. Raises CannotTell with what it saw."""
    websocket = given["url"].lower().startswith("ws")
    tables = [one for one in guesses(path, body, websocket=websocket) if protocol in {None, one["protocol"]}]
    if not tables:
        raise CannotTell(
            f"This address and body do not go with the protocol {protocol}. Leave --protocol out."
        )
    # Where the token and the id are is yet to be found, and until then they are anywhere.
    given = given | {key: given[key] | {name: "@"} for key, name in _FINDS.items() if key in given}
    note_secrets_of(target_of(given | tables[0], folder))
    target = replace(target_of(given | tables[0], folder), login=None, conversation=None)
    with ExitStack() as cleanups:
        provider = provider_for(target)
        start_provider(provider, target)
        cleanups.callback(provider.stop)
        backend = External(target, provider)
        cleanups.callback(backend.close)
        backend.start()
        return _Learner(given, folder, backend, provider, cleanups).learn(tables)


class _Learner:
    def __init__(
        self, given: Table, folder: Path, backend: External, provider: ScriptedProvider, cleanups: ExitStack
    ) -> None:
        self._given, self._folder, self._backend, self._provider = given, folder, backend, provider
        self._cleanups = cleanups

    def learn(self, tables: list[Table]) -> Learned:
        self._find_token_and_id(tables[0])
        table = self._first_that_fits(tables)
        opening = converse(self._session(table), self._provider, self._backend.patience)
        if not opening.was_answered:
            raise CannotTell(self._fault(opening))
        if table["protocol"] == "custom":
            table["frames"] = self._all_frames(table, opening)
        with Trials(self._session(table), self._provider) as trials:
            capabilities = observe(trials, opening)
        answers = [call for call in opening.calls if not call.side_call]
        tools = sorted({name for call in answers for name in call.tool_names})
        return Learned(self._given | table, capabilities, tools, [*self._notes(opening)])

    def _session(self, table: Table) -> Session:
        session = Session(target_of(self._given | table, self._folder), self._backend.url)
        self._cleanups.callback(session.driver.http.close)
        session.begin()
        return session

    def _find_token_and_id(self, guess: Table) -> None:
        given = self._given
        target = target_of(given | guess, self._folder)
        if target.login:
            session = Session(target, self._backend.url)
            self._cleanups.callback(session.driver.http.close)
            body = session.send_login(target.login)
            paths = [path for path, value in fields.leaves(body) if isinstance(value, str) and value]
            given["login"].pop("token")
            if token := next((path for path in paths if _TOKEN.search(path) or path == "@"), None):
                given["login"]["token"] = token
            elif not session.driver.http.cookies:
                raise CannotTell(
                    f"The login gave no token and no cookie. Its fields: {', '.join(paths) or 'none'}."
                )
        if target.conversation:
            try:
                session = self._session(guess)
                reply = session.driver.succeeded(session.send(target.conversation))
            except (BrokenPromise, httpx.HTTPError) as error:
                raise CannotTell(f"{error}\nCheck --conversation.") from error
            ids = [
                path
                for path, value in fields.leaves(json_of(reply))
                if value and _CONVERSATION_ID.search(path)
            ]
            if not ids:
                raise CannotTell(f"The reply to --conversation holds no id:\n{excerpt(reply.text)}")
            given["conversation"]["id"] = min(ids, key=lambda path: path.count("."))

    def _first_that_fits(self, tables: list[Table]) -> Table:
        failures: list[OpeningConversation] = []
        for guess in tables:
            is_custom = guess["protocol"] == "custom"
            session = self._session(guess := self._with_a_model(guess))
            opening, _ = first_question(session, self._provider, partial(self._hear_out, is_custom=is_custom))
            self._provider.learn_side_calls(())
            opening.questions[0].forget()
            if is_custom and (described := self._described(guess, opening)):
                return guess | described
            if not is_custom and opening.was_answered and not opening.questions[0].problem:
                return guess
            failures.append(opening)
            if not (opening.questions[0].over or opening.calls):  # each further guess would wait as long
                break
        raise CannotTell(self._fault(max(failures, key=_progress)))

    def _with_a_model(self, guess: Table) -> Table:
        """A server that speaks OpenAI's API takes only the models that it lists."""
        if not guess["protocol"].startswith("openai") or "model" in guess.get("body", {}):
            return guess
        driver = self._session(guess).driver
        path = re.sub(r"/(chat/completions|responses)\b.*", "/models", driver.path(next(iter(driver.routes))))
        with suppress(httpx.HTTPError, LookupError, TypeError, ValueError):
            if USUAL_MODEL not in (listed := [model["id"] for model in driver.http.get(path).json()["data"]]):
                return guess | {"body": {**guess.get("body", {}), "model": listed[0]}}
        return guess

    def _hear_out(self, question: Question, *, is_custom: bool) -> None:
        """Waits for the whole reply to a question, though it is not yet known how the backend ends one."""
        patience = self._backend.patience
        if not question.wait(lambda: question.problem or self._words(question), 3 * patience):
            return
        if is_custom:
            question.wait(lambda: self._ending(question), _QUIET_SECONDS)
            # Only the close tells one JSON reply from the first of several, or shows what follows "done".
            if question.stream and not question.stream.outlives_turn:
                question.finish(_QUIET_SECONDS)
        else:
            question.finish(patience)

    def _frames(self, question: Question) -> tuple[str, list[SSEFrame]]:
        if question.transport != "text" or question.stream is None:
            return question.transport, [*question.frames]
        transport = fields.transport_of(question.stream.headers.get("content-type", "").lower(), question.raw)
        return transport, fields.reframed(transport, question.raw)

    def _words(self, question: Question) -> fields.Words | None:
        markers = [f"{QUESTIONS[0]} {call.marker}" for call in self._provider.calls if call.marker]
        return fields.find_words(self._frames(question)[1], markers) if markers else None

    def _ending(self, question: Question) -> str | None:
        words = self._words(question)
        return fields.find_ending(self._frames(question)[1], words) if words else None

    def _described(self, guess: Table, opening: OpeningConversation) -> Table | None:
        question = opening.questions[0]
        transport, frames = self._frames(question)
        if (words := self._words(question)) is None:
            return None
        ending = self._ending(question) if transport not in {"text", "json"} else None
        if not (ending or question.closed_by_backend or (ending := fields.last_message(frames, words))):
            raise CannotTell(
                "The answer was found, but the connection stays open and nothing says that it is over. "
                f"Have the backend send a last message. The reply was:\n{excerpt(question.raw)}"
            )
        found = {"text_so_far" if words.grows else "text": str(words.place), "ending": ending}
        return guess | {"transport": transport, "frames": {key: path for key, path in found.items() if path}}

    def _all_frames(self, table: Table, opening: OpeningConversation) -> dict[str, str]:
        """Makes the model think, count, stop short and fail, and sees where each comes out."""
        known: dict[str, str] = table["frames"]
        beginning = Reply((Say(BEGINNING),))
        with Trials(self._session(table), self._provider) as trials:
            scripts = (RICH, replace(beginning, stop="length"))
            rich, cut_short = side_by_side(*(partial(trials.ask, script) for script in scripts))
            # A failure may well be retried, and may leave a stream open for ever.
            troubles = (Rejection(400), replace(beginning, fault="error"))
            failed = side_by_side(*(partial(_fail, trials, trouble) for trouble in troubles))
        thinking = fields.find_words(rich.frames, [THOUGHT])
        text = known.get("text") or known["text_so_far"]
        success = [*opening.questions[0].frames, *rich.frames]
        found = {
            "thinking": str(thinking.place) if thinking and str(thinking.place) != text else None,
            "prompt_tokens": fields.find_value(rich.frames, COUNTS[:1]),
            "completion_tokens": fields.find_value(rich.frames, COUNTS[1:]),
            "finish_reason": fields.find_value(cut_short.frames, _CUT_SHORT),
            "error": fields.find_error([one.frames for one in failed], success, text, BEGINNING),
        }
        return known | {key: expression for key, expression in found.items() if expression}

    def _notes(self, opening: OpeningConversation) -> Iterator[str]:
        shown = opening.questions[0].text
        if not any(shown.strip() == f"{QUESTIONS[0]} {call.marker}" for call in opening.calls):
            yield f"It shows other words than the model's, so most scenarios will fail:\n{excerpt(shown)}"
        if side_calls := sum(call.side_call for call in opening.calls):
            yield f"Of its {len(opening.calls)} calls to the model, {side_calls} were side calls."
        given = {name: text for name, text in self._given.get("headers", {}).items() if "{" not in text}
        login = self._given.get("login", {})
        typed = [*given.values(), *{**login.get("body", {}), **login.get("form", {})}.values()]
        if any(secret in str(text) for secret in SECRETS.known() for text in typed):
            yield "The file holds a secret. Before you commit it, write ${NAME} there, and set NAME in .env."
        if unserved := self._provider.unserved:
            yield f"The scripted model could not serve: {', '.join(unserved)}."

    def _fault(self, opening: OpeningConversation) -> str:
        return setup_fault(opening, self._backend, self._provider, _ADVICE)


def _fail(trials: Trials, trouble: Reply | Rejection) -> Question:
    question = trials.begin(*[trouble] * 4)
    trials.provider.wait_for(lambda: trials.calls_for(question) or question.over, trials.patience)
    question.wait(lambda: fields.says_error(question.frames), _QUIET_SECONDS)
    question.leave()
    return question


def _progress(opening: OpeningConversation) -> tuple[bool, ...]:
    """Ranks failed guesses. The one that got furthest explains the failure best."""
    question = opening.questions[0]
    refusal = question.refusal
    # A guess that was refused inside a conversation had got as far as opening one.
    is_there = (
        not refusal or refusal.status not in {404, 405} or question.run.thread_id in refusal.request.url.path
    )
    return (
        opening.marks(question.raw),
        bool(opening.calls),
        isinstance(question.problem, CannotTell),
        is_there,
    )
