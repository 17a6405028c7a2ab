"""The HTTP API, one method a route."""

from collections.abc import Callable, Mapping
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import TypeAdapter, ValidationError

from turnspec.client._hydrator import StreamHydrator
from turnspec.client.http import error_of
from turnspec.common.validation import first_problem
from turnspec.protocol import (
    Approval,
    OutputItem,
    Response,
    StreamEvent,
    Submission,
    SubmitRequest,
    ThreadList,
    ThreadPage,
)
from turnspec.protocol.api import View

_Body = TypeVar("_Body")


class ApiError(Exception):
    """The backend refused a request or garbled its reply, or with `status` None, could not be reached."""

    def __init__(self, message: str, *, status: int | None = None, code: str = "") -> None:
        super().__init__(message)
        self.status, self.code = status, code


class _Accepted(Submission):
    stream_url: str = ""  # older servers send none


class Client:
    def __init__(
        self,
        url: str = "http://127.0.0.1:4010",
        *,
        api_key: str | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float = 30,
        user: str | None = None,
    ) -> None:
        """`user` is whose threads the client begins and sees. Without it, they are the nameless user's."""
        key = {"authorization": f"Bearer {api_key}"} if api_key else {}
        named = {} if user is None else {"x-turnspec-user": user}
        sent = httpx.Headers({**key, **named, **(headers or {})}, "utf-8")
        self._http = httpx.Client(base_url=url, headers=sent, timeout=timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def submit(self, prompt: str | None = None, **options: Any) -> Submission:
        """`options` are the other fields of SubmitRequest, such as `model` and `thread_id`."""
        body = SubmitRequest(prompt=prompt, **options).model_dump(exclude_unset=True, exclude_none=True)
        run = _read(self._send("POST", "submit", json=body), _Accepted.model_validate_json)
        return Submission(**dict(run) | {"stream_url": run.stream_url or f"/api/v2/stream/{run.run_id}"})

    def regenerate(self, run_id: str, **options: Any) -> Submission:
        """Asks a run's question again. That run and the later ones leave the thread."""
        return self.submit(replaces=run_id, **options)

    def decide(
        self, run: Response, *, approved: bool, reason: str | None = None, **options: Any
    ) -> Submission:
        """Allows or denies every call that a run held. `submit(approvals=...)` decides them one by one."""
        if not run.approval_requests:
            raise ValueError(f"Run {run.id} holds no call")
        call_ids = dict.fromkeys(held.call_id for held in run.approval_requests)  # old runs may repeat one
        approvals = [Approval(call_id=call_id, approved=approved, reason=reason) for call_id in call_ids]
        return self.submit(thread_id=run.thread_id, approvals=approvals, **options)

    def hydrate(
        self,
        run_id: str,
        *,
        view: View = "full",
        timeout: float | None = 30,
        on_event: Callable[[StreamEvent], None] | None = None,
    ) -> Response:
        """Follows a run to its ending."""
        hydrator = StreamHydrator(timeout=timeout, on_event=on_event, http=self._http)
        return hydrator.hydrate_from_sse(f"/api/v2/stream/{_part(run_id)}?view={view}")

    def run(self, run_id: str, *, view: View = "full") -> Response:
        return _read(self._get(f"runs/{_part(run_id)}", view=view), Response.model_validate_json)

    def item(self, run_id: str, item_id: str) -> OutputItem:
        """One item, whole, however a summary view cut it."""
        items: TypeAdapter[OutputItem] = TypeAdapter(OutputItem)
        return _read(self._get(f"runs/{_part(run_id)}/items/{_part(item_id)}"), items.validate_json)

    def cancel(self, run_id: str) -> None:
        self._send("POST", f"runs/{_part(run_id)}/cancel")

    def threads(self, *, cursor: str | None = None, limit: int | None = None) -> ThreadList:
        return _read(self._get("threads", cursor=cursor, limit=limit), ThreadList.model_validate_json)

    def thread(
        self, thread_id: str, *, view: View = "full", cursor: str | None = None, limit: int | None = None
    ) -> ThreadPage:
        page = self._get(f"threads/{_part(thread_id)}", view=view, cursor=cursor, limit=limit)
        return _read(page, ThreadPage.model_validate_json)

    def delete_thread(self, thread_id: str) -> None:
        self._send("DELETE", f"threads/{_part(thread_id)}")

    def _get(self, path: str, **query: str | int | None) -> httpx.Response:
        params = {name: value for name, value in query.items() if value is not None}
        return self._send("GET", path, params=params)

    def _send(self, method: str, path: str, **options: Any) -> httpx.Response:
        try:
            reply = self._http.request(method, f"/api/v2/{path}", **options)
        except httpx.HTTPError as error:
            place = self._http.base_url.netloc.decode() or self._http.base_url
            raise ApiError(f"No backend answers at {place}: {error}") from error
        if not reply.is_success:
            code, message = error_of(reply)
            raise ApiError(message, status=reply.status_code, code=code)
        return reply


def _read(reply: httpx.Response, validate: Callable[[bytes], _Body]) -> _Body:
    try:
        return validate(reply.content)
    except ValidationError as invalid:
        cause = first_problem(invalid)
        message = f"The reply to {reply.request.url.path} does not follow the protocol: {cause}"
        raise ApiError(message, status=reply.status_code) from invalid


def _part(name: str) -> str:
    return quote(name, safe="")
