"""LangGraph's server API, for a graph whose state has `messages`.

A run's stream has no final event. It closes, and the run's status then says how the turn ended.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import dropwhile, takewhile
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

import httpx

from turnspec.harness._waiting import until
from turnspec.harness.drivers.driver import Driver, Run, Translator
from turnspec.harness.drivers.json_events import (
    FINISH_REASONS,
    Json,
    JsonEvents,
    as_text,
    data_url,
    message_of,
    read_reply,
)
from turnspec.harness.drivers.narrator import Events
from turnspec.harness.drivers.parts import in_langgraph
from turnspec.harness.errors import BrokenPromise, CannotTell
from turnspec.harness.history.facts import Exchange
from turnspec.harness.history.parts import Part
from turnspec.protocol import Response, SSEFrame, Usage

_FROM_THE_MODEL = {"ai", "AIMessageChunk"}
_MOST_CHECKPOINTS = 1000
_NO_MESSAGES = "has no `values` with LangChain's messages"
# The id of each run's question. Every person has a driver of their own, so none of them can keep these.
_QUESTION_IDS: WeakKeyDictionary[Run, str] = WeakKeyDictionary()


class _Events(JsonEvents):
    """Words come from `messages` events, and whole messages from `updates`. A tool's result is in both."""

    def __init__(self, run: Run, status: Callable[[], str | None]) -> None:
        super().__init__(run)
        self._status = status
        self._told: set[str] = set()
        self._streamed: set[str] = set()
        self._usage: dict[str, Usage] = {}
        self._reason: str | None = None

    def read(self, frame: SSEFrame) -> Events:
        data = json.loads(frame.data) if frame.data.strip() else None
        mode = frame.event.partition("|")[0]  # a subgraph's events add its namespace
        if mode == "error":
            yield from self._failed(message_of(data))
        elif mode == "messages" and data:
            yield from self.words(data[0])
        elif mode == "updates" and data:
            for message in _messages_in([*data.values()]):
                if message.get("id") in self._streamed or message.get("type") == "tool":
                    yield from self.whole(message)

    def closed(self) -> Events:
        if (status := self._status()) is not None:
            yield from self.ending(status)

    def words(self, message: Json) -> Events:
        if message["type"] in _FROM_THE_MODEL:
            self._streamed.add(key := message.get("id") or "")
            for is_thinking, text in _texts_in(message):
                yield from (self.tell.think if is_thinking else self.tell.say)(text, key)

    def whole(self, message: Json) -> Events:
        if message["type"] == "tool" and self._is_new(f"result {message['tool_call_id']}"):
            failed = message.get("status") == "error"
            yield from self.tell.result(
                message["tool_call_id"], as_text(message["content"]), success=not failed
            )
        elif message["type"] in _FROM_THE_MODEL:
            yield from self.tell.end_text(key := message.get("id") or "")
            for call in message.get("tool_calls") or ():
                if self._is_new(f"call {call['id']}"):
                    yield from self.tell.call(call["id"], call["name"], as_text(call["args"]))
            if counts := message.get("usage_metadata"):
                self._usage[key] = Usage.of(counts["input_tokens"], counts["output_tokens"])
            self._reason = _reason_in(message.get("response_metadata") or {})

    def ending(self, status: str) -> Events:
        if status == "success":
            usage = sum(self._usage.values(), Usage()) if self._usage else None
            yield from self.tell.finish(self._reason, usage)
        elif status == "interrupted":
            yield from self.tell.abort()
        else:
            yield from self.tell.fail(f'The run ended with the status "{status}".')

    def _failed(self, message: str) -> Events:
        """A cancelled run may be reported as an error too."""
        return self.tell.abort() if self._status() == "interrupted" else self.tell.fail(message)

    def _is_new(self, name: str) -> bool:
        is_new = name not in self._told
        self._told.add(name)
        return is_new


class LangGraphDriver(Driver):
    capabilities = frozenset(
        {"history", "resume", "replay", "background", "cancel", "store", "tool-failures"}
    )
    routes: ClassVar[Mapping[str, str]] = {
        "assistants": "/assistants/search",
        "threads": "/threads",
        "list": "/threads/search",
        "thread": "/threads/{threadId}",
        "state": "/threads/{threadId}/state",
        "history": "/threads/{threadId}/history",
        "runs": "/threads/{threadId}/runs",
        "run": "/threads/{threadId}/runs/{runId}",
        "stream": "/threads/{threadId}/runs/{runId}/stream",
        "cancel": "/threads/{threadId}/runs/{runId}/cancel",
    }
    carries = frozenset({"reasoning", "usage", "finish-reasons", "tools", "tool-failures", "cursors"})
    extras = frozenset({"attachments", "regenerate", "edit"})
    last_frames = frozenset({Driver.CLOSED})

    def __init__(self, http: httpx.Client, routes: Mapping[str, str], body: Mapping[str, Any]) -> None:
        super().__init__(http, routes, body)
        self._assistant = body.get("assistant_id")

    def content_type(self) -> str:
        return "text/event-stream"

    def submit(self, run: Run) -> None:
        self._assistant = self._assistant or self._only_graph()
        if not run.request.thread_id:
            run.thread_id = self._field(self.http.post(self.path("threads"), json={}), "thread_id")
        own, _QUESTION_IDS[run] = self.filled(self.body, run), run.run_id
        question = {"type": "human", "id": run.run_id, "content": _content_of(run)}
        body = {
            **own,
            "assistant_id": self._assistant,
            "input": {**own.get("input", {}), "messages": [question]},
            "stream_mode": ["messages-tuple", "updates", "custom"],
            "stream_resumable": True,
        }
        if run.replaced:
            body |= self._branch(run, _QUESTION_IDS[run.replaced])
        run.run_id = self._field(self.http.post(self.path("runs", run), json=body), "run_id")

    def _branch(self, run: Run, question_id: str) -> Json:
        """As `useStream` does, a regenerate goes on from just after the question, and an edit from before."""

        def from_checkpoint(states: list[Json]) -> Json:
            asked = [
                one for one in states if any(each.get("id") == question_id for each in _messages_of(one))
            ]
            if not run.regenerates:
                return {"checkpoint": {"checkpoint_id": asked[-1]["parent_checkpoint"]["checkpoint_id"]}}
            _QUESTION_IDS[run] = question_id
            return {"checkpoint": {"checkpoint_id": asked[-1]["checkpoint"]["checkpoint_id"]}, "input": None}

        reply = self.http.post(self.path("history", run), json={"limit": _MOST_CHECKPOINTS})
        branch = read_reply(reply, from_checkpoint, "has no `values` with the question")
        # By default the new run would wait for the answer that it replaces.
        return {"multitask_strategy": "interrupt", **branch}

    def stream(self, run: Run) -> httpx.Request:
        return self.resume(run, "")

    def resume(self, run: Run, cursor: str) -> httpx.Request:
        headers = {"accept": "text/event-stream", "last-event-id": cursor or "-1"}
        return self.http.build_request("GET", self.path("stream", run), headers=headers)

    def translator(self, run: Run) -> Translator:
        # The status is written a moment after the stream closes.
        return _Events(run, lambda: until(lambda: self._final_status(run), self.http.timeout.read or 0))

    def parts_in(self, event: str, data: Any) -> Iterable[Part]:
        return in_langgraph(event.partition("|")[0], data)

    def cancel(self, run: Run) -> None:
        if (reply := self.http.post(self.path("cancel", run))).status_code != 404:  # it has already ended
            self.succeeded(reply)

    def stored(self, run: Run) -> Response | None:
        if (status := self._final_status(run)) is None:
            return None
        reply = self.http.get(self.path("state", run))
        return read_reply(reply, lambda state: self._turn_in(run, _messages_of(state), status), _NO_MESSAGES)

    def reopen(self, run: Run) -> list[Exchange]:
        reply = self.http.get(self.path("state", run))
        return read_reply(reply, lambda state: _exchanges_in(_messages_of(state)), _NO_MESSAGES)

    def _turn_in(self, run: Run, messages: list[Json], status: str) -> Response:
        _, *later = [*dropwhile(lambda one: one.get("id") != _QUESTION_IDS.get(run), messages)] or [{}]
        events = _Events(run, lambda: status)
        answer = takewhile(lambda message: message["type"] != "human", later)
        told = (telling(message) for message in answer for telling in (events.words, events.whole))
        return events.tell.response(*told, events.ending(status))

    def listed(self) -> str:
        return self.succeeded(self.http.post(self.path("list"), json={"limit": 100})).text

    def delete(self, run: Run) -> None:
        self.succeeded(self.http.delete(self.path("thread", run)))

    def forget(self, run: Run) -> None:
        self.http.delete(self.path("thread", run))

    def _final_status(self, run: Run) -> str | None:
        reply = self.http.get(self.path("run", run))
        status = None if reply.status_code == 404 else self._field(reply, "status")
        return None if status in {"pending", "running"} else status

    def _only_graph(self) -> str:
        reply = self.http.post(self.path("assistants"), json={"limit": 100})
        fault = "is no list of LangGraph's assistants"
        graphs = read_reply(reply, lambda listed: sorted({str(each["graph_id"]) for each in listed}), fault)
        if len(graphs) != 1:
            raise CannotTell(
                f"Name one of the server's graphs as assistant_id in the body: {', '.join(graphs)}."
            )
        return graphs[0]

    def _field(self, reply: httpx.Response, name: str) -> str:
        with suppress(LookupError, TypeError, ValueError):
            if isinstance(found := self.succeeded(reply).json()[name], str) and found.isprintable():
                return found
        raise BrokenPromise(f"The reply to {reply.request.url.path} has no {name}.", event=reply.text)


def _content_of(run: Run) -> str | list[Json] | None:
    prompt, images = run.request.prompt, run.request.attachments
    blocks = [{"type": "image_url", "image_url": {"url": data_url(image)}} for image in images]
    return [*blocks, *([{"type": "text", "text": prompt}] if prompt else [])] if images else prompt


def _messages_of(state: Json) -> list[Json]:
    return [*(state["values"] or {}).get("messages", [])]


def _exchanges_in(messages: list[Json]) -> list[Exchange]:
    exchanges: list[Exchange] = []
    for message in messages:
        words = "".join(text for is_thinking, text in _texts_in(message) if not is_thinking)
        if message["type"] == "human":
            blocks = [block for block in message["content"] if isinstance(block, dict)]
            images = sum(block.get("type") in {"image", "image_url"} for block in blocks)
            exchanges.append(Exchange(words, "", images))
        elif message["type"] in _FROM_THE_MODEL and exchanges:
            exchanges[-1] = exchanges[-1]._replace(answer=exchanges[-1].answer + words)
    return exchanges


def _messages_in(update: Any) -> Iterator[Json]:
    """A node gives an update, several, or none, and an update holds a message or several."""
    if isinstance(update, list):
        for each in update:
            yield from _messages_in(each)
    elif isinstance(update, dict):
        messages = update.get("messages")
        listed = messages if isinstance(messages, list) else [messages]
        yield from (each for each in listed if isinstance(each, dict))


def _texts_in(message: Json) -> Iterator[tuple[bool, str]]:
    """Each piece of a message, and whether it is thinking. Blocks differ from one provider to the next."""
    extras = message.get("additional_kwargs") or {}
    yield True, extras.get("reasoning_content") or ""
    content = message["content"]
    for block in [content] if isinstance(content, str) else content:
        if isinstance(block, str):
            yield False, block
        elif block.get("type") in {"text", "refusal"}:
            yield False, block.get("text") or block.get("refusal") or ""
        elif block.get("type") in {"reasoning", "thinking"}:
            summary = "".join(part.get("text", "") for part in block.get("summary") or ())
            yield True, summary or block.get("reasoning") or block.get("thinking") or ""
    yield False, extras.get("refusal") or ""


def _reason_in(metadata: Json) -> str | None:
    cut_short = (metadata.get("incomplete_details") or {}).get("reason")
    reason = metadata.get("finish_reason") or metadata.get("stop_reason") or cut_short
    if reason:
        return FINISH_REASONS.get(reason, reason)
    return "stop" if metadata.get("status") == "completed" else None
