"""The driver of every described protocol."""

from base64 import b64decode
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar
from uuid import uuid4

import httpx

from turnspec.harness._waiting import until
from turnspec.harness.drivers.custom.description import USUAL_METHODS, Description, Frames, Request, Shapes
from turnspec.harness.drivers.custom.frames import DescribedEvents
from turnspec.harness.drivers.custom.requests import accepted, build, required_values, values_in
from turnspec.harness.drivers.custom.store import StoredTurn, branches, turn_of, untangle
from turnspec.harness.drivers.driver import (
    Driver,
    Run,
    Translator,
    configured,
    placeholder_values,
    transport_of,
)
from turnspec.harness.drivers.json_events import (
    EVERY_LAST_FRAME,
    Json,
    as_text,
    data_url,
    malformed_events_refused,
)
from turnspec.harness.drivers.narrator import Narrator
from turnspec.harness.drivers.placeholders import fill_json
from turnspec.harness.errors import BrokenPromise, NotChecked, Unearned
from turnspec.harness.history.facts import Exchange
from turnspec.harness.history.parts import StoredResponse
from turnspec.protocol import ProtocolError, Response

_REQUEST_FOR = {"resume()": "resume", "cancel()": "stop", "listed()": "list", "delete()": "delete"}
_GONE = {404, 410}


@dataclass(eq=False)
class Channel:
    """What a stream's request tells its transport, in its extensions."""

    transport: str
    rejoins: bool = False
    refused: str | None = None  # for JSON that comes in place of an event stream
    question: httpx.Request | None = None  # to `ask` once the stream is open
    ask: Callable[[httpx.Request], object] = repr
    opens_late: bool = False  # only with its first frame
    replies_late: bool = False  # to its question, once the turn is over
    is_spare: Callable[[], bool] = bool  # whether its socket now waits for the next question
    socket: Any = None


@dataclass
class _Conversation:
    cookies: httpx.Cookies
    runs: dict[str, Run] = field(default_factory=dict)
    streams: dict[str, DescribedEvents] = field(default_factory=dict)  # each turn's latest
    channels: list[tuple[Run, Channel]] = field(default_factory=list)


class CustomDriver(Driver):
    routes: ClassVar[Mapping[str, str]] = dict.fromkeys(USUAL_METHODS, "") | {"ask": "/"}
    description: ClassVar[Description] = Description(Frames(text="raw"), {}, Shapes())
    carries = description.carries()
    last_frames = EVERY_LAST_FRAME

    def __init__(self, http: httpx.Client, routes: Mapping[str, str], body: Mapping[str, Any]) -> None:
        super().__init__(http, routes, body)
        self._requests, self._kept_names = self.description.requests, self.description.kept
        self._conversations: dict[str, _Conversation] = {}
        self._login_cookies = httpx.Cookies()
        self._names_conversations = "threadId" in self.description.used_in("ask")
        if not self._names_conversations:
            http.event_hooks["response"].append(_keep_cookies)

    @classmethod
    def _has(cls, need: str) -> bool:
        return _REQUEST_FOR[need] in cls.description.requests if need in _REQUEST_FOR else super()._has(need)

    def ready(self) -> None:
        self._login_cookies = httpx.Cookies(self.http.cookies)

    def prepare(self, run: Run) -> None:
        conversation, store = self._conversation(run), self.description.store
        conversation.runs[run.run_id] = run
        if run.thread_id in self.conversation_ids:
            run.kept["threadId"] = self.conversation_ids[run.thread_id]
        if "prepare" in self._requests:
            self._keep(run, values_in(self._send("prepare", run), self._requests["prepare"].keep))
        for other in (*self._earlier(run)[-1:], run.replaced):
            if store and store.keep and other and other.run_id in conversation.runs:  # not another user's
                _keep_stored(other, self._turn_in(self._branches(other), other))
        run.kept["attachments"] = []
        for image in run.request.attachments:
            known: Json = {"image.name": image.name, "image.type": image.media_type, "image.data": image.data}
            known |= {"image.url": data_url(image), "image.bytes": b64decode(image.data)}
            if upload := self._requests.get("upload"):
                known |= required_values("requests.upload", upload, self._send("upload", run, known))
            run.kept["attachments"] += [
                fill_json(self.description.shapes.attachment, self._values(run) | known)
            ]

    def submit(self, run: Run) -> None:
        self._ask(run, self.asking(run))

    def asking(self, run: Run) -> httpx.Request:
        """The request that holds the question."""
        name, chosen = self._asked_with(run), self._requests[self._asked_with(run)]
        if len(run.request.approvals) > 1 and "decisions" not in chosen.placeholders:
            raise Unearned("requests.decide has no {decisions}, so it cannot carry several at once.")
        is_unnamed = "threadId" in self._kept_names and run.thread_id not in self.conversation_ids
        return self._request(name, run, {"threadId": None} if is_unnamed else {})

    def stream(self, run: Run) -> httpx.Request:
        name = next((name for name in ("subscribe", "listen") if name in self._requests), "")
        request = self._request(name, run) if name else self.asking(run)
        channel = self._channel(name or self._asked_with(run), run, request)
        if name == "listen":
            channel.question, channel.ask = self.asking(run), partial(self._ask, run)
            channel.opens_late = self._requests[name].late
            channel.replies_late = self._requests[self._asked_with(run)].late
        return request

    def translator(self, run: Run) -> Translator:
        events = DescribedEvents(run, self.description.frames, partial(self._keep, run))
        self._conversation(run).streams[run.run_id] = events
        return events

    def resume(self, run: Run, cursor: str) -> httpx.Request:
        request = self._request("resume", run, self._awaited("resume", run) | {"cursor": cursor or None})
        self._channel("resume", run, request)
        return request

    def cancel(self, run: Run) -> None:
        stop, known = self._requests["stop"], self._awaited("stop", run)
        run.was_stopped |= run.run_id in self._conversation(run).runs  # another user's Stop must do nothing
        if stop.route:
            self._send("stop", run, known)
            return
        from websockets.exceptions import ConnectionClosed  # noqa: PLC0415 - slow to import

        channels = self._conversation(run).channels
        try:
            [each.socket for owner, each in channels if owner is run and each.socket][-1].send(
                as_text(fill_json(stop.body, self._values(run)))
            )
        except (IndexError, ConnectionClosed) as error:
            raise NotChecked("Stop is a message on the turn's socket, which is not open.") from error

    def stored(self, run: Run) -> Response | None:
        said = {each.request.prompt: self._said(each) for each in self._conversation(run).runs.values()}
        turn = self._turn_in([untangle(turns, said) for turns in self._branches(run)], run)
        _keep_stored(run, turn)
        if turn is None or (answer := turn.answer) is None:
            return None
        if run.replaced and self._said(run.replaced) == answer != self._said(run):
            return None  # a store may keep the old answer until the new one is saved
        store, tell = turn.store, Narrator(run)
        told = turn.retold(tell)
        kinds = {"reasoning": store.thinking}
        kinds |= dict.fromkeys(
            ("function_call", "function_call_output"), store.tool_call and store.tool_result
        )
        if (share := self._share_of(run, answer)) is not None:
            told, kinds = tell.say(share), dict.fromkeys(kinds)
        try:
            with malformed_events_refused():
                response = tell.response(told)
        except ProtocolError as error:
            raise BrokenPromise(f"[store] does not fit: {error}.", event=as_text(turn.messages)) from error
        return StoredResponse(**dict(response), unread={kind for kind in kinds if not kinds[kind]})

    def reopen(self, run: Run) -> list[Exchange]:
        """With the newest branch comes any turn on another that nothing replaced: it is not lost."""
        newest, *others = self._branches(run) or [[]]
        runs = self._conversation(run).runs.values()
        gone = {each.replaced.run_id for each in runs if each.replaced}
        live = [each for each in runs if not gone & {each.run_id, *(turn.id for turn in each.earlier)}]
        aside = (self._turn_in(others, each) for each in live if not self._turn_in([newest], each))
        return [turn.exchange() for turn in (*filter(None, aside), *newest)]

    def listed(self) -> str:
        return str(self._send("list", None)["raw"])

    def delete(self, run: Run) -> None:
        self._send("delete", run)

    def forget(self, run: Run) -> None:
        for _, channel in self._conversation(run).channels:
            if channel.socket:
                channel.socket.close()
        self._conversations.pop(run.thread_id, None)

    def _conversation(self, run: Run) -> _Conversation:
        return self._conversations.get(run.thread_id) or self._conversations.setdefault(
            run.thread_id, _Conversation(httpx.Cookies(self._login_cookies))
        )

    def _asked_with(self, run: Run) -> str:
        is_named_later = "threadId" in self._kept_names
        applies = {
            "decide": run.request.approvals,
            "regenerate": run.regenerates,
            "edit": run.replaced,
            "first": run.thread_id not in self.conversation_ids
            if is_named_later
            else not (run.earlier or run.replaced),
        }
        return next((name for name in applies if applies[name] and name in self._requests), "ask")

    def _ask(self, run: Run, request: httpx.Request) -> None:
        described = self._requests[name := self._asked_with(run)]
        document = accepted(described, self.http.send(request), self.http.cookies)
        self._keep(run, required_values(f"requests.{name}", described, document))

    def _send(self, name: str, run: Run | None, more: Mapping[str, Any] = {}) -> Json:
        return accepted(
            self._requests[name], self.http.send(self._request(name, run, more)), self.http.cookies
        )

    def _request(self, name: str, run: Run | None, more: Mapping[str, Any] = {}) -> httpx.Request:
        known = self._values(run) if run else placeholder_values(self, None) | {"null": None}
        described: Request = self._requests.get(name) or self.description.store or Request()
        request = build(self.http, described, {**known, **more}, USUAL_METHODS[name])
        if run and not self._names_conversations:
            # Its cookie is all that tells one conversation from another, so each is a browser of its own.
            if "cookie" not in self.http.headers:
                request.headers.pop("cookie", None)
            request.extensions["cookies"] = cookies = self._conversation(run).cookies
            cookies.set_cookie_header(request)
        return request

    def _channel(self, name: str, run: Run, request: httpx.Request) -> Channel:
        conversation, described = self._conversation(run), self._requests[name]
        request.extensions["channel"] = channel = Channel(described.transport or self.transport)
        channel.rejoins = name == "resume"
        channel.refused = described.refused if channel.transport == "sse" else None
        if described.stays_open:
            channel.is_spare = lambda: bool(
                (last := conversation.streams.get(run.run_id)) and last.tell.ended
            )
            if conversation.channels and (before := conversation.channels[-1][1]).is_spare():
                channel.socket = before.socket
        if not transport_of(self).is_http_body:
            conversation.channels.append((run, channel))
        return channel

    def _keep(self, run: Run, values: Json) -> None:
        run.kept |= values
        if "threadId" in values:
            self.conversation_ids[run.thread_id] = values["threadId"]

    def _awaited(self, name: str, run: Run) -> Json:
        """Waits for the values that the turn's frames are to bring. A turn never asked gets made-up ones."""
        wanted = self.description.used_in(name) & self._kept_names
        if "attachments" not in run.kept:
            return {each: str(uuid4()) for each in wanted - {"threadId"}}

        def lacking() -> set[str]:
            return wanted - run.kept.keys() - {*["threadId"] * (run.thread_id in self.conversation_ids)}

        if not until(lambda: not lacking(), self.http.timeout.read or 0):
            first = min(lacking(), default="")
            raise Unearned(f"requests.{name} needs {{{first}}}, and nothing in this turn has given it.")
        return {}

    def _earlier(self, run: Run) -> list[Run]:
        runs = self._conversation(run).runs
        return [runs[turn.id] for turn in run.earlier if turn.id in runs]

    def _own_values(self, run: Run) -> Json:
        own = {"runId": run.run_id, "prompt": run.request.prompt or "", "attachments": []}
        return dict.fromkeys(self._kept_names - {"threadId"}) | own | run.kept

    def _values(self, run: Run) -> Json:
        shapes, runs = self.description.shapes, self._conversation(run).runs
        known = placeholder_values(self, run) | self._own_values(run) | {"null": None}
        # A turn that failed may have kept nothing, and a client then carries on from the one before.
        for role, others in {
            "previous": self._earlier(run),
            "replaced": [*filter(None, [run.replaced])],
        }.items():
            theirs = {
                name: it for each in others for name, it in (each.kept | {"runId": each.run_id}).items()
            }
            known |= {f"{role}.{name}": theirs.get(name) for name in (*self._kept_names, "runId")}
        history = []
        for turn in run.earlier:
            then = known | (self._own_values(runs[turn.id]) if turn.id in runs else {"prompt": turn.input})
            history += [fill_json(shapes.question, then)] if then["prompt"] or then["attachments"] else []
            history += [fill_json(shapes.answer, then | {"answer": turn.text})] if turn.text else []
        question = [fill_json(shapes.question, known)] if run.is_question else []
        known |= {"history": history, "messages": history + question}
        decisions = []
        for each in run.request.approvals:
            known["callId"] = each.call_id
            known["decision"] = fill_json(shapes.allow if each.approved else shapes.deny, known)
            decisions.append(known["decision"])
        return known | {"decisions": decisions}

    def _branches(self, run: Run) -> list[list[StoredTurn]]:
        store = self.description.store
        if store is None or (reply := self.http.send(self._request("store", run))).status_code in _GONE:
            return []
        return [*branches(store, accepted(store, reply, self.http.cookies))]

    def _turn_in(self, stored: list[list[StoredTurn]], run: Run) -> StoredTurn | None:
        runs = self._conversation(run).runs
        asked = [each for each in (*self._earlier(run), run) if each.is_question] or [run]
        return next(filter(None, (turn_of(asked, turns, runs.values()) for turns in stored)), None)

    def _share_of(self, run: Run, answer: str) -> str | None:
        """One stored answer may span a turn that waits for approval, and those that decisions begin."""
        decided = [each for each in self._conversation(run).runs.values() if not each.is_question]
        if not (decided and self.description.frames.approval):
            return None
        return said if (said := self._said(run)) in answer else answer

    def _said(self, run: Run) -> str:
        return stream.said if (stream := self._conversation(run).streams.get(run.run_id)) else ""


def _keep_stored(run: Run, turn: StoredTurn | None) -> None:
    if turn:
        for message in turn.messages:
            run.kept |= values_in(message, turn.store.keep)


def _keep_cookies(reply: httpx.Response) -> None:
    if (cookies := reply.request.extensions.get("cookies")) is not None:
        cookies.extract_cookies(reply)


def described_driver(transport: str, description: Description) -> type[CustomDriver]:
    members: dict[str, Any] = {"transport": transport, "description": description}
    members |= {"carries": description.carries(), "extras": description.extras()}
    members["routes"] = {**CustomDriver.routes, "ask": description.requests["ask"].route}
    members["cursor_at"] = description.frames.cursor
    # The suite asks a driver whether it has a method of its own.
    members |= {} if "subscribe" in description.requests else {"submit": Driver.submit}
    members |= {} if description.store else {"stored": Driver.stored, "reopen": Driver.reopen}
    return configured(CustomDriver, **members)
