"""The driver for turnspec's own HTTP contract."""

from collections.abc import Mapping
from typing import Any, ClassVar, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from turnspec.common.validation import first_problem
from turnspec.harness.drivers.driver import Driver, Run, Translator, transport_of
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history.facts import Exchange
from turnspec.protocol import (
    Attachment,
    Response,
    ResponseStart,
    SSEFrame,
    StreamEvent,
    ThreadPage,
    parse_event,
)
from turnspec.providers.models import provider_of

_Body = TypeVar("_Body", bound=BaseModel)


class _Accepted(BaseModel):
    """An older server sends no thread id, and may send no stream URL."""

    runId: str  # noqa: N815 - as on the wire
    threadId: str | None = None  # noqa: N815
    streamUrl: str | None = None  # noqa: N815


class ContractDriver(Driver):
    capabilities = frozenset(
        {"contract", "reasoning", "usage", "finish-reasons", "model-choice", "history", "retries"}
        | {"tool-failures", "parallel-tools", "interrupts-tools", "caller-tools", "tool-history"}
        | {"resume", "cursors", "replay", "background", "cancel", "queue", "store", "list", "delete"}
        | {"partial-answers", "refusals", "empty-answers", "crowds", "regenerate", "edit", "attachments"}
    )
    carries = Driver.carries | {"contract"}
    extras = frozenset({"regenerate", "edit", "attachments", "approval"})
    routes: ClassVar[Mapping[str, str]] = {
        "submit": "/api/v2/submit",
        "stream": "/api/v2/stream/{runId}",
        "run": "/api/v2/runs/{runId}",
        "item": "/api/v2/runs/{runId}/items/{itemId}",
        "cancel": "/api/v2/runs/{runId}/cancel",
        "threads": "/api/v2/threads",
        "thread": "/api/v2/threads/{threadId}",
        "health": "/health",
    }

    _needs_provider: bool | None = None  # unknown until a question has been accepted
    _names_threads = True

    def content_type(self) -> str:
        """A browser's EventSource reads no other."""
        return "text/event-stream" if transport_of(self).is_event_stream else ""

    def submit(self, run: Run) -> None:
        reply = self._post(run, with_provider=bool(self._needs_provider))
        if reply.is_success:
            self._needs_provider = bool(self._needs_provider)
        elif self._needs_provider is None and reply.status_code in {400, 422}:
            # An older server requires a provider. Other backends are left to choose their own.
            again = self._post(run, with_provider=True)
            if again.is_success:
                reply, self._needs_provider = again, True
        accepted = self.body_of(reply, _Accepted)
        run.run_id, run.stream_url = accepted.runId, accepted.streamUrl
        run.thread_id, self._names_threads = accepted.threadId or run.thread_id, bool(accepted.threadId)

    def stream(self, run: Run) -> httpx.Request:
        return self.resume(run, "")

    def resume(self, run: Run, cursor: str) -> httpx.Request:
        headers = {"accept": "text/event-stream"} | ({"last-event-id": cursor} if cursor else {})
        return self.http.build_request("GET", self.path("stream", run), headers=headers)

    def translator(self, run: Run) -> Translator:
        def translate(frame: SSEFrame) -> list[StreamEvent]:
            if not (frame.data and (event := parse_event(frame.data))):
                return []
            if not self._names_threads and isinstance(event.payload, ResponseStart):
                run.thread_id = event.payload.thread_id
            return [event]

        return translate

    def cancel(self, run: Run) -> None:
        self.succeeded(self.http.post(self.path("cancel", run)))

    def stored(self, run: Run) -> Response | None:
        reply = self.http.get(self.path("run", run))
        if reply.status_code == 404:
            return None
        response = self.body_of(reply, Response)
        return response if response.ended else None

    def reopen(self, run: Run) -> list[Exchange]:
        page = self.body_of(self.http.get(self.path("thread", run), params={"limit": 1000}), ThreadPage)
        exchanges: list[Exchange] = []
        for turn in page.runs:
            images = sum(isinstance(item, Attachment) and item.origin == "user" for item in turn.output_items)
            if turn.input or images or not exchanges:
                exchanges.append(Exchange(turn.input or "", "", images))
            exchanges[-1] = exchanges[-1]._replace(answer=exchanges[-1].answer + turn.text)
        return exchanges

    def listed(self) -> str:
        return self.succeeded(self.http.get(self.path("threads"))).text

    def delete(self, run: Run) -> None:
        self.succeeded(self.http.delete(self.path("thread", run)))

    def forget(self, run: Run) -> None:
        self.http.delete(self.path("thread", run))

    def _post(self, run: Run, *, with_provider: bool) -> httpx.Response:
        if with_provider and not (run.request.provider_id or "providerId" in self.body):
            provider = provider_of(run.request.model or "") or "openai"
            run.request = run.request.model_copy(update={"provider_id": provider})
        return self.http.post(self.path("submit"), json={**self.body, **request_body(run)})

    def body_of(self, reply: httpx.Response, shape: type[_Body]) -> _Body:
        try:
            return shape.model_validate_json(self.succeeded(reply).content)
        except ValidationError as invalid:
            where, why = first_problem(invalid)
            message = (
                f"The reply to {reply.request.url.path} breaks the contract at {where or 'the body'}: {why}."
            )
            raise BrokenPromise(message, event=reply.text) from invalid


def request_body(run: Run) -> dict[str, Any]:
    asked_before = {"prompt", "attachments"} if run.regenerates else None
    return run.request.model_dump(exclude_defaults=True, exclude=asked_before)
