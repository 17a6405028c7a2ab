"""Speaks to Open WebUI as its own web page does: a question over HTTP, and its answer over Socket.IO."""

import json
from collections.abc import Iterator
from typing import Any, ClassVar

import httpx

from turnspec.harness import Driver, Exchange, Narrator, Run, Translator
from turnspec.protocol import Payload, Response, SSEFrame, Usage

Json = dict[str, Any]
Events = Iterator[Payload]


class PageDriver(Driver):
    transport = "websocket"
    extras = frozenset({"regenerate", "edit", "attachments"})
    routes: ClassVar = {
        "models": "/api/models",
        "socket": "/ws/socket.io/?EIO=4&transport=websocket",
        "ask": "/api/chat/completions",
        "stop": "/api/tasks/chat/{threadId}/stop",
        "chat": "/api/v1/chats/{threadId}",
        "list": "/api/v1/chats/list?page=1",
    }

    def ready(self) -> None:
        self.succeeded(self.http.get(self.path("models")))  # as the page does when it loads

    def stream(self, run: Run) -> httpx.Request:  # noqa: ARG002 - one socket carries all of a user's turns
        sign_in = "40" + json.dumps({"token": self.token})
        return self.http.build_request("GET", self.path("socket"), content=sign_in)

    def translator(self, run: Run) -> Translator:
        answer = Answer(run)

        def translate(frame: SSEFrame) -> Events:
            if frame.data.startswith("40"):  # The socket is open, so the page may ask.
                reply = self.http.post(self.path("ask"), json=self._question(run, json.loads(frame.data[2:])))
                if not reply.is_success:
                    yield from answer.tell.fail(f"{reply.status_code}: {reply.text}")
            elif frame.data.startswith('42["events"'):
                event = json.loads(frame.data[2:])[1]
                if event.get("message_id") == run.run_id and not answer.tell.ended:
                    yield from answer.read(event["data"]["type"], event["data"].get("data") or {})

        return translate

    def cancel(self, run: Run) -> None:
        self.succeeded(self.http.post(self.path("stop", run)))

    def stored(self, run: Run) -> Response | None:
        message = self._history(run).get("messages", {}).get(run.run_id, {})
        if not message.get("done"):
            return None
        answer = Answer(run)
        return answer.tell.response(answer.read("chat:completion", message))

    def reopen(self, run: Run) -> list[Exchange]:
        history, exchanges = self._history(run), []
        place = history.get("currentId")
        while place:
            answer = history["messages"][place]
            question = history["messages"][answer["parentId"]]
            words = "".join(text_of(item) for item in answer.get("output", ()) if item["type"] == "message")
            exchanges.insert(0, Exchange(question["content"], words, len(question.get("files", ()))))
            place = question["parentId"]
        return exchanges

    def listed(self) -> str:
        return self.succeeded(self.http.get(self.path("list"))).text

    def delete(self, run: Run) -> None:
        self.succeeded(self.http.delete(self.path("chat", run)))

    def _history(self, run: Run) -> Json:
        reply = self.http.get(self.path("chat", run))
        if reply.status_code == httpx.codes.UNAUTHORIZED:  # which is its word for a chat that is not there
            return {}
        return self.succeeded(reply).json()["chat"].get("history", {})

    def _question(self, run: Run, socket: Json) -> Json:
        original = run
        while original.regenerates:
            original = original.replaced
        parent = run.earlier[-1].id if run.earlier else None
        images = [f"data:{image.media_type};base64,{image.data}" for image in run.request.attachments]
        question = {
            "id": f"question-{original.run_id}",
            "parentId": parent,
            "role": "user",
            "content": run.request.prompt or "",
            "files": [{"type": "image", "url": url} for url in images],
        }
        first = parent is None
        return {
            **self.filled(self.body, run),
            "stream": True,
            "session_id": socket["sid"],
            "chat_id": run.thread_id,
            "id": run.run_id,
            "parent_id": parent,
            "user_message": question,
            "background_tasks": {
                "title_generation": first,
                "tags_generation": first,
                "follow_up_generation": True,
            },
        }


class Answer:
    """The page is sent deltas, and now and then the whole answer so far. Each word is told once."""

    def __init__(self, run: Run) -> None:
        self.tell = Narrator(run)
        self._words, self._tools, self._error = {}, set(), None

    def read(self, kind: str, data: Json) -> Events:
        for item in data.get("output") or ():
            yield from self._item(item)
        self._error = self._error or data.get("error")  # the page shows it, and reads on
        if kind == "chat:tasks:cancel":
            yield from self.tell.abort()
        elif data.get("done") and self._error:
            yield from self.tell.fail(json.dumps(self._error))
        elif data.get("done"):
            counts = data.get("usage")
            yield from self.tell.finish(
                None, counts and Usage.of(counts["input_tokens"], counts["output_tokens"])
            )
        elif data.get("type") == "response.output_item.done":
            yield from self._item(data["item"])
        elif data.get("type") in {"response.output_text.delta", "response.reasoning_text.delta"}:
            yield from self._more(data["item_id"], data["delta"], thinking="reasoning" in data["type"])

    def _item(self, item: Json) -> Events:
        if item["type"] in {"message", "reasoning"}:
            told, text = self._words.get(item["id"], ""), text_of(item)
            if text.startswith(told):
                yield from self._more(item["id"], text[len(told) :], thinking=item["type"] == "reasoning")
        elif (key := (item["type"], item["call_id"])) not in self._tools:
            self._tools.add(key)
            if item["type"] == "function_call":
                yield from self.tell.call(item["call_id"], item["name"], item["arguments"] or "{}")
            else:
                output = "".join(part.get("text", "") for part in item["output"])
                yield from self.tell.result(item["call_id"], output, success=item["status"] != "failed")

    def _more(self, key: str, text: str, *, thinking: bool) -> Events:
        self._words[key] = self._words.get(key, "") + text
        return (self.tell.think if thinking else self.tell.say)(text, key)


def text_of(item: Json) -> str:
    return "".join(part.get("text", "") for part in item.get("content") or ())
