"""One story's view of a deployment that it shares with many others, and that keeps failing.

The actions are the explorer's own. Only what lies under them differs: a request is tried again and a reader
comes back, as any client would.
"""

import re
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

import httpx

from turnspec.harness import ContractDriver, Scenario
from turnspec.harness._scenario.reader import Reader
from turnspec.harness.backends.reference.backend import Reference
from turnspec.harness.history import Turn
from turnspec.harness.history.facts import StreamClosed
from turnspec.replay import ReceivedCall, Reply, ScriptedProvider

STUCK_SECONDS = 60
_RETRY_SECONDS = 0.05
_MARK = re.compile(r"-s\d+x")
_DELTAS_PER_SECOND = (None, 100, 400)  # so that faults fall inside answers
# These use the same words in every story, or act on the whole backend.
_UNSHAREABLE = {"restart", "users", "served-tools", "history"}


def mark_of(story: int) -> str:
    return f"-s{story}x"


class _Retrying(httpx.BaseTransport):
    """Each try goes to either server. A stream that breaks is its reader's to open again."""

    def __init__(self, urls: Sequence[str]) -> None:
        self._servers, self._random = [httpx.URL(url).netloc for url in urls], Random()
        self._http = httpx.HTTPTransport(verify=False, limits=httpx.Limits(max_connections=None))

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        deadline, is_retry = time.monotonic() + STUCK_SECONDS, False
        while time.monotonic() < deadline:
            request.url = request.url.copy_with(netloc=self._random.choice(self._servers))
            try:
                reply = self._send(request)
            except httpx.TransportError:
                if _is_stream(request):
                    raise
            else:
                if is_retry and (request.method, reply.status_code) == ("DELETE", 404):
                    return httpx.Response(204)  # the try whose reply was lost had done it
                if reply.status_code != 503:
                    return reply
                reply.close()
            is_retry = True
            time.sleep(_RETRY_SECONDS)
        raise httpx.ReadTimeout("Stuck", request=request)

    def _send(self, request: httpx.Request) -> httpx.Response:
        reply = self._http.handle_request(request)
        if not _is_stream(request):
            reply.read()
        return reply


def _is_stream(request: httpx.Request) -> bool:
    return "/stream/" in request.url.path


class Shared:
    """The backend and the provider, with what the stories have in common."""

    def __init__(self, reference: Reference, urls: Sequence[str], provider: ScriptedProvider) -> None:
        self.reference, self.provider = reference, provider
        http = httpx.Client(base_url=urls[0], transport=_Retrying(urls), timeout=STUCK_SECONDS)
        self.driver = ContractDriver(http, {}, {})
        self.claims = reference.claims - _UNSHAREABLE
        self.harmless_call = cache(reference.harmless_call)
        for number in range(3):  # each writes a file, which must not change while it is being read
            self.harmless_call(number)
        self.counts: Counter[str] = Counter()

    def stray_calls(self) -> list[ReceivedCall]:
        """One with a mark only came after its story was over."""
        return [call for call in self.provider.calls if not _MARK.search(call.prompt or call.refusal or "")]


class _OtherStories:
    """Holds any words that bear another story's mark."""

    def __init__(self, mark: str) -> None:
        self._mark = mark

    def __contains__(self, text: str) -> bool:
        return bool({*_MARK.findall(text)} - {self._mark})


class _Backend:
    patience, tools = STUCK_SECONDS, None

    def __init__(self, shared: Shared, mark: str) -> None:
        self._reference, self.said_before = shared.reference, _OtherStories(mark)
        self.driver, self.submit = lambda: shared.driver, shared.driver.submit
        self.harmless_call = shared.harmless_call
        # The soak reads the processes' logs itself, and cannot tell whose a run of a tool was.
        self.recent_log, self.crash = str, lambda: None
        self.tool_runs, self.watches = list, lambda _: False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reference, name)


class _Provider:
    """A story's view of the provider, without the calls that are made for a turn already lost."""

    def __init__(self, view: ScriptedProvider, was_lost: Callable[[str], bool]) -> None:
        self._view, self._was_lost = view, was_lost
        self._lost_prompts: set[str] = set()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._view, name)

    @property
    def calls(self) -> list[ReceivedCall]:
        return [call for call in self._view.calls if not self._is_late(call)]

    def forget(self, prompt: str) -> None:
        if self._was_lost(prompt):
            self._lost_prompts.add(prompt)
        self._view.forget(prompt)

    def count_late_calls(self, counts: Counter[str]) -> None:
        counts["calls for a turn already lost"] += sum(map(self._is_late, self._view.calls))

    def _is_late(self, call: ReceivedCall) -> bool:
        """A worker that is frozen as it makes a call finishes it on waking, which no lease can prevent."""
        refusal = call.refusal or ""
        return any(refusal.endswith(f"script for the prompt {each[:200]!r}") for each in self._lost_prompts)


class _Persistent(Reader):
    """As EventSource does, it comes back whenever its stream closes before the ending."""

    counts: Counter[str]

    def join(self) -> None:
        """A fault may have ended the turn early, and then there is nothing to rejoin."""
        self.leave()
        if not (self._decoder and self.view.ended):
            super().join()

    def _close(self, stream: Any, closed: StreamClosed, problem: Exception | None = None) -> None:
        if closed.how == "broken":
            time.sleep(_RETRY_SECONDS)
        with self._history.changed:  # so that no step sees it between two connections
            comes_back = stream is self._stream and closed.how in {"closed", "broken"} and not self.view.ended
            super()._close(stream, closed, problem)
            if comes_back:
                self.counts["streams broken and resumed"] += 1
                self.open(self._backend.driver().resume(self._run, self.view.cursor))


class Player(Scenario):
    def __init__(self, shared: Shared, mark: str) -> None:
        self._counts, self._random, viewing = shared.counts, Random(mark), ExitStack()
        view = viewing.enter_context(shared.provider.view(mark, hides_mark=False))
        super().__init__(_Backend(shared, mark), provider := _Provider(view, self._was_lost), Path())
        self.cleanups.push(viewing)
        self.cleanups.callback(provider.count_late_calls, shared.counts)
        self.choices.names_its_runs = True  # so that a question which is sent twice counts once

    def do(self, *actions: Any) -> None:
        for action in actions:
            action.perform(self)
            unpaced = self.model._calls  # noqa: SLF001 - no sentence sets the model's pace
            unpaced[-1:] = map(self._paced, unpaced[-1:])

    def add_reader(self, turn: Any, role: Any) -> Reader:
        reader = _Persistent(self.backend, self._history, turn.run, turn.number, len(turn.readers), role)
        reader.counts = self._counts
        turn.readers.append(reader)
        self.cleanups.callback(reader.leave)
        return reader

    def _paced(self, call: Any) -> Any:
        pace = self._random.choice(_DELTAS_PER_SECOND)
        return replace(call, deltas_per_second=pace) if isinstance(call, Reply) else call

    def _was_lost(self, prompt: str) -> bool:
        return any(turn.script.prompt == prompt and is_lost(turn.record) for turn in self.turns)


def is_lost(turn: Turn) -> bool:
    error = turn.response.error if turn.view.ended else None
    return error is not None and error.code == "worker_lost"
