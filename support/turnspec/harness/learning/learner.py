"""Tries descriptions on a backend until one fits, and then sees what the backend can do."""

import json
import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

import httpx

from turnspec.harness.backends.external import External
from turnspec.harness.backends.session import Session, json_of
from turnspec.harness.backends.target import Target
from turnspec.harness.backends.target_file import target_of
from turnspec.harness.backends.target_secrets import note_secrets_of
from turnspec.harness.discovery.opening import (
    QUESTIONS,
    OpeningConversation,
    converse,
    first_question,
)
from turnspec.harness.discovery.setup_faults import SetupAdvice, excerpt, setup_fault
from turnspec.harness.drivers.driver import USUAL_MODEL
from turnspec.harness.drivers.searching import searchable, words_at
from turnspec.harness.engine import Engine
from turnspec.harness.errors import BrokenPromise, CannotTell
from turnspec.harness.learning import fields
from turnspec.harness.learning.describing import Describer, all_frames
from turnspec.harness.learning.following import subscriptions, with_other_routes
from turnspec.harness.learning.guesses import A2A_IN_STATUSES, A2A_STATUS_WORDS, Table, guesses
from turnspec.harness.learning.questions import STORE_SECONDS, Trials
from turnspec.harness.learning.trials import run_trials
from turnspec.harness.secrets import SECRETS

_ADVICE = SetupAdvice(
    address="Give --url the whole address that takes a question.",
    credentials="Give it what it needs with --header or --login.",
    body="Give --body the JSON that it expects, with {prompt} and {threadId} where those go.",
    reading="Describe it under [frames] (see `turnspec init --protocol custom`), or write a driver.",
    variable="put NAME={provider}/v1 at the start of --command",
    slow="If it is only slow, give --patience, or --ready a path that succeeds once it can answer.",
    side_call="If it needs a particular reply to one of them, give that with --side-call.",
)
_TOKEN = re.compile(r"(?<!refresh)(?<!refresh_)(?<!csrf)(?<!csrf_)(token|jwt|key|access)$", re.IGNORECASE)
_CONVERSATION_ID = re.compile(r"(^|\.)((conversation|session|thread|chat)_?)?(id|uuid)$|^@$", re.IGNORECASE)
_CARD = "/.well-known/agent-card.json"
_FINDS = {"login": "token", "conversation": "id"}
_OF_THE_READER = ("headers", "login", "conversation", "patience_seconds")
_TOOL_FLAGS = {"tool": ("--tool", "tools"), "approval_tool": ("--approval-tool", "approval")}


@dataclass
class Learned:
    table: Table
    capabilities: set[str]
    tools: list[str]  # that the backend offered the model
    notes: list[str] = field(default_factory=list)


def learn(given: Table, path: str, body: Table | None, protocol: str | None, folder: Path) -> Learned:
    """`given` says how to reach the backend. Raises CannotTell with what it saw."""
    websocket = given["url"].lower().startswith("ws")
    wanted = "ai-sdk" if protocol == "ai-sdk-6" else protocol
    tables = [one for one in guesses(path, body, websocket=websocket) if wanted in {None, one["protocol"]}]
    if not tables:
        raise CannotTell(
            f"This address and body do not go with the protocol {protocol}. Leave --protocol out."
        )
    # Where the token and the id are is yet to be found, and until then they are anywhere.
    given = given | {key: given[key] | {name: "@"} for key, name in _FINDS.items() if key in given}
    note_secrets_of(_readers_target(given, tables[0], folder))
    note_secrets_of(target := target_of(given, folder))
    engine = Engine(replace(target, login=None, conversation=None))
    with ExitStack() as cleanups:
        cleanups.callback(engine.close)
        engine.start(ask_first=False)
        learned = _Learner(given, folder, engine, cleanups).learn(tables, path)
    if learned.table["protocol"] == "ai-sdk":
        learned.table["protocol"] = protocol or _ai_sdk_protocol(folder)
    return learned


def _readers_target(given: Table, guess: Table, folder: Path) -> Target:
    """How to speak to the backend if this guess is right. Starting it is the engine's business."""
    own = {key: given[key] for key in _OF_THE_READER if key in given}
    return target_of({"url": given["url"].replace("{port}", "1")} | own | guess, folder)


def _ai_sdk_protocol(folder: Path) -> str:
    """Nothing on the wire tells which version of the client a page has."""
    with suppress(OSError, LookupError, TypeError, ValueError):
        if re.match(r"[~^]?[56]\b", json.loads((folder / "package.json").read_bytes())["dependencies"]["ai"]):
            return "ai-sdk-6"
    return "ai-sdk"


class _Learner:
    def __init__(self, given: Table, folder: Path, engine: Engine, cleanups: ExitStack) -> None:
        self._given, self._folder, self._cleanups = given, folder, cleanups
        self._backend, self._provider = cast("External", engine.backend), engine.provider

    def learn(self, tables: list[Table], path: str) -> Learned:
        self._find_token_and_id(tables[0])
        table = self._first_that_fits(self._with_agent_card(tables, path))
        opening = converse(self._backend, self._session(table), self._provider)
        if not opening.was_answered:
            raise CannotTell(self._fault(opening))
        if table["protocol"] == "custom":
            table["frames"] = all_frames(self._trials(table), table["frames"], opening)
            table = with_other_routes(table, self._trials)
        tools = sorted({name for call in opening.calls if not call.side_call for name in call.tool_names})
        with self._trials(table) as trials:
            self._check_named_tools(trials, opening, tools)
            if opening.sends_history:
                trials.seen.add("history")
            capabilities = run_trials(trials)
        if "tools" in self._backend.claims and "tools" not in capabilities:
            raise CannotTell(
                "The model called the tool, and the reader was not shown that it succeeded. Check its "
                f"arguments. The model was offered: {_listed(tools)}."
            )
        if table["protocol"] == "custom" and not capabilities & {"resume", "replay"}:
            table["routes"].pop("resume", None)
        table["models"] = self._provider.models
        return Learned(self._given | table, capabilities, tools, [*self._notes(opening)])

    def _trials(self, table: Table) -> Trials:
        return Trials(self._backend, self._session(table), self._provider)

    def _session(self, table: Table, *, begin: bool = True) -> Session:
        target = _readers_target(self._given, table, self._folder)
        session = Session(target, self._backend.url)
        self._cleanups.callback(session.driver.http.close)
        if begin:
            session.begin()
        return session

    def _check_named_tools(self, trials: Trials, opening: OpeningConversation, offered: list[str]) -> None:
        for key, (flag, capability) in _TOOL_FLAGS.items():
            if capability in self._backend.claims and not trials.driver.can_check(capability):
                raise CannotTell(f"This protocol shows the reader no {capability}. Leave {flag} out.")
            if (tool := self._given.get(key)) is None:
                continue
            if self._backend.offered_as(tool["name"]) not in offered:
                raise CannotTell(
                    f"{flag} names no tool that the model was offered. It was offered: {_listed(offered)}."
                )
            required = {name for call in opening.calls for name in _required_by(tool["name"], call.body)}
            if missing := sorted(required - tool["arguments"].keys()):
                raise CannotTell(f"{flag} needs JSON after the name, with the arguments {_listed(missing)}.")

    def _find_token_and_id(self, guess: Table) -> None:
        given = self._given
        target = (session := self._session(guess, begin=False)).target
        if target.login:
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
        for first_guess in tables:
            fitting, opening = self._try(guess := self._with_a_model(first_guess))
            for other in self._variations(guess, opening):
                better, again = self._try(other)
                if better and ("sends" not in other or not fitting or _was_heard(again)):
                    return better
            if fitting:
                return fitting
            failures.append(opening)
            if not (opening.questions[0].over or opening.calls):  # each further guess would wait as long
                break
        raise CannotTell(self._fault(max(failures, key=_progress)))

    def _try(self, guess: Table) -> tuple[Table | None, OpeningConversation]:
        """The guess, made whole, if it fits."""
        describer, is_custom = (
            Describer(self._provider, self._backend.patience),
            guess["protocol"] == "custom",
        )
        wait = describer.wait_for_reply if is_custom else None
        opening, _ = first_question(self._backend, self._session(guess), self._provider, wait)
        self._provider.learn_side_calls(())
        (question := opening.questions[0]).forget()
        if is_custom:
            return describer.described(guess, opening), opening
        return guess if opening.was_answered and not question.problem else None, opening

    def _variations(self, guess: Table, opening: OpeningConversation) -> Iterator[Table]:
        """What the reply suggests trying in place of the guess."""
        protocol, question = guess["protocol"], opening.questions[0]
        if protocol == "ai-sdk" and question.over and not _was_heard(opening):
            # A server may refuse the field that it has no use for, or take it to mean something else.
            if not question.refusal or question.refusal.status in {400, 422, 500}:
                yield from (guess | {"sends": sends} for sends in ("last", "history"))
        elif protocol == "a2a":
            said = (words_at(A2A_STATUS_WORDS, searchable(frame)) or "" for frame in question.frames)
            yield from [guess | {"frames": A2A_IN_STATUSES}] * opening.marks("".join(said))
        elif protocol == "custom" and question.over and not (question.problem or opening.marks(question.raw)):
            for following in subscriptions(guess, question):
                # Its call to the model must not be taken for one of the next question's.
                self._provider.wait_for(lambda: self._provider.calls, STORE_SECONDS)
                yield following

    def _with_agent_card(self, tables: list[Table], path: str) -> list[Table]:
        """An A2A agent says where it takes requests. Only the path is used, since the host may be public."""
        if guess := next((each for each in tables if each["protocol"] == "a2a"), None):
            with suppress(httpx.HTTPError, httpx.InvalidURL):
                card = json_of(self._session(guess).driver.http.get(_CARD))
                if url := words_at("supportedInterfaces[?protocolBinding == 'JSONRPC'] | [0].url", card):
                    guess = guess | {"routes": {"ask": httpx.URL(url).path}}
                    return [guess, *tables] if path in {"", "/", _CARD} else [*tables, guess]
        return tables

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


def _required_by(tool: str, request: Any) -> Iterator[str]:
    """Every API declares a tool somewhere in its request, with a JSON Schema beside the name."""
    inner = [*request.values()] if isinstance(request, dict) else request if isinstance(request, list) else []
    for each in inner:
        if isinstance(request, dict) and request.get("name") == tool and isinstance(each, dict):
            yield from each.get("required") or ()
        else:
            yield from _required_by(tool, each)


def _listed(names: list[str]) -> str:
    return ", ".join(map(json.dumps, names)) or "none"


def _was_heard(opening: OpeningConversation) -> bool:
    """Whether the call that wrote the answer was sent the question. A title's call does not count."""
    said = response.text if (response := opening.questions[0].response) else ""
    answering = (call for call in opening.calls if call.marker and call.marker in said)
    return any(QUESTIONS[0] in str(call.conversation) for call in answering)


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
