"""A protocol that turnspec.toml describes: the request in `[body]`, and the reply in `[frames]`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, ClassVar

import httpx

from turnspec.harness.checks.comparing import as_json
from turnspec.harness.drivers.driver import Driver, Run, Translator, placeholder_values
from turnspec.harness.drivers.json_events import (
    EVERY_LAST_FRAME,
    FINISH_REASONS,
    Json,
    JsonEvents,
    as_text,
    message_of,
)
from turnspec.harness.drivers.narrator import Events, well_formed
from turnspec.harness.drivers.placeholders import fill_json, fill_path, method_and_path, placeholders_in
from turnspec.protocol import ProtocolError, SSEFrame, Usage

QUESTION_PLACEHOLDERS = frozenset({"prompt", "messages"})
_ROUTE_FOR = {"resume()": "resume", "cancel()": "stop", "listed()": "list", "delete()": "delete"}


@dataclass(frozen=True, kw_only=True)
class Frames:
    """JMESPath expressions, each tried on every frame as `{event, data, raw}`."""

    text: str | None = None
    text_so_far: str | None = None
    thinking: str | None = None
    tool_call: str | None = None  # gives {id, name, arguments}
    tool_result: str | None = None  # gives {id, output}, and perhaps `failed`
    prompt_tokens: str | None = None
    completion_tokens: str | None = None
    finish_reason: str | None = None
    conversation: str | None = None
    error: str | None = None
    ending: str | None = None  # without it, a clean close is the ending

    def carried(self) -> frozenset[str]:
        shows_tools = self.tool_call and self.tool_result
        described = {
            "reasoning": self.thinking,
            "usage": self.prompt_tokens and self.completion_tokens,
            "finish-reasons": self.finish_reason,
            "tools": shows_tools,
            "tool-failures": shows_tools,
        }
        return frozenset({"model-choice", *filter(described.get, described)})


FRAME_KEYS = tuple(field.name for field in fields(Frames))


def searchable(frame: SSEFrame) -> Json:
    data = as_json(frame.data)
    return {"event": frame.event, "data": None if data is frame.data else data, "raw": frame.data}


def search(expression: str | None, document: Any) -> Any:
    """What the expression finds, or None. A frame of another kind may well hold a field of another type."""
    import jmespath  # noqa: PLC0415 - only a described backend needs it

    try:
        found = jmespath.search(expression, document) if expression else None
    except jmespath.exceptions.JMESPathTypeError:
        return None
    return None if found is False else found


class _Events(JsonEvents):
    def __init__(self, run: Run, driver: "CustomDriver") -> None:
        super().__init__(run)
        self._run, self._driver, self._frames = run, driver, driver.frames
        self._so_far = ""
        self._thinking = False
        self._facts: Json = {}

    def read(self, frame: SSEFrame) -> Events:
        frames, document = self._frames, searchable(frame)
        if error := search(frames.error, document):
            yield from self.tell.fail(frame.data if error is True else message_of(error))
            return
        for name in ("prompt_tokens", "completion_tokens", "finish_reason", "conversation"):
            if (found := search(getattr(frames, name), document)) not in (None, ""):
                self._facts[name] = found
        if (named := self._facts.get("conversation")) is not None:
            sendable = named if isinstance(named, int) else well_formed(as_text(named))
            self._driver.conversation_ids[self._run.thread_id] = sendable
        is_ending = bool(search(frames.ending, document))
        yield from self._words(lambda expression: search(expression, document), frame.data * is_ending)
        yield from self._tools(search(frames.tool_call, document), search(frames.tool_result, document))
        if is_ending:
            yield from self._finish()

    def closed(self) -> Events:
        if self._frames.ending is None or self._run.run_id in self._driver.stopped:
            yield from self._finish()

    def _words(self, find: Callable[[str | None], Any], bare_ending: str) -> Events:
        thinking, text = find(self._frames.thinking), find(self._frames.text)
        if isinstance(so_far := find(self._frames.text_so_far), str):
            if not so_far.startswith(self._so_far):
                raise ProtocolError("The answer so far does not begin with the words that were already shown")
            text, self._so_far = so_far.removeprefix(self._so_far), so_far
        for words, is_thinking in ((thinking, True), (text, False)):
            # An ending such as [DONE] travels as bare text does, and is no part of the answer.
            if isinstance(words, str) and words and words != bare_ending:
                if is_thinking != self._thinking:
                    self._thinking = is_thinking
                    yield from self.tell.end_text()
                yield from (self.tell.think if is_thinking else self.tell.say)(words)

    def _tools(self, call: Json | None, result: Json | None) -> Events:
        if call:
            yield from self.tell.call(str(call["id"]), call["name"], as_text(call["arguments"]))
        if result:
            output = as_text(result["output"])
            yield from self.tell.result(str(result["id"]), output, success=not result.get("failed"))

    def _finish(self) -> Events:
        if self._run.run_id in self._driver.stopped:
            return self.tell.abort()
        facts, usage = self._facts, None
        if "prompt_tokens" in facts or "completion_tokens" in facts:
            usage = Usage.of(facts.get("prompt_tokens", 0), facts.get("completion_tokens", 0))
        reason = str(facts.get("finish_reason", "")).replace("-", "_")
        return self.tell.finish(FINISH_REASONS.get(reason, reason) or None, usage)


class CustomDriver(Driver):
    routes: ClassVar[Mapping[str, str]] = {"ask": "/", "stop": "", "resume": "", "list": "", "delete": ""}
    frames: ClassVar[Frames] = Frames(text="raw")
    described_routes: ClassVar[frozenset[str]] = frozenset()
    carries = frames.carried()
    last_frames = EVERY_LAST_FRAME

    def __init__(self, http: httpx.Client, routes: Mapping[str, str], body: Mapping[str, Any]) -> None:
        super().__init__(http, routes, body)
        self.stopped: set[str] = set()
        self._cookies: dict[str, httpx.Cookies] = {}
        self._login_cookies = httpx.Cookies()
        self._names_conversations = "threadId" in placeholders_in([self.body, self._routes["ask"]])
        if not self._names_conversations:
            http.event_hooks["response"].append(self._keep_cookies)

    @classmethod
    def _has(cls, need: str) -> bool:
        return _ROUTE_FOR[need] in cls.described_routes if need in _ROUTE_FOR else super()._has(need)

    def ready(self) -> None:
        self._login_cookies = httpx.Cookies(self.http.cookies)

    def stream(self, run: Run) -> httpx.Request:
        if self.frames.conversation and run.thread_id not in self.conversation_ids:
            return self._request("ask", "POST", run, threadId=None)  # the backend is yet to choose it
        return self._request("ask", "POST", run)

    def translator(self, run: Run) -> Translator:
        return _Events(run, self)

    def resume(self, run: Run, cursor: str) -> httpx.Request:  # noqa: ARG002 - a resumed stream starts over
        return self._request("resume", "GET", run)

    def cancel(self, run: Run) -> None:
        self.stopped.add(run.run_id)
        self.succeeded(self.http.send(self._request("stop", "POST", run)))

    def listed(self) -> str:
        method, path = method_and_path(self._routes["list"], "GET")
        return self.succeeded(self.http.request(method, fill_path(path, placeholder_values(self, None)))).text

    def delete(self, run: Run) -> None:
        self.succeeded(self.http.send(self._request("delete", "DELETE", run)))

    def forget(self, run: Run) -> None:
        self._cookies.pop(run.thread_id, None)

    def _request(self, route: str, usual: str, run: Run, **ids: None) -> httpx.Request:
        method, path = method_and_path(self._routes[route], usual)
        known = placeholder_values(self, run) | ids
        body = fill_json(self.body, known) or None if route == "ask" else None
        request = self.http.build_request(method, fill_path(path, known), json=body)
        if not self._names_conversations:
            # Its cookie is all that tells one conversation from another, so each is a browser of its own.
            cookies = self._cookies.setdefault(run.thread_id, httpx.Cookies(self._login_cookies))
            if "cookie" not in self.http.headers:
                request.headers.pop("cookie", None)
            cookies.set_cookie_header(request)
            request.extensions["cookies"] = cookies
        return request

    def _keep_cookies(self, reply: httpx.Response) -> None:
        if (cookies := reply.request.extensions.get("cookies")) is not None:
            cookies.extract_cookies(reply)


@cache
def described_driver(
    transport: str, frames: Frames, routes: frozenset[str] = frozenset(), *, sends_history: bool = False
) -> type[CustomDriver]:
    """`routes` are the names of those that the file gives. A client that `sends_history` can cut it short."""
    extras = frozenset({"regenerate", "edit"} if sends_history else ())
    description = {"transport": transport, "frames": frames, "described_routes": routes, "extras": extras}
    return type("CustomDriver", (CustomDriver,), description | {"carries": frames.carried()})
