"""What OpenAI's two APIs share when a backend speaks one to its readers: the client keeps the history."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any

import httpx

from turnspec.harness.drivers.driver import USUAL_MODEL, Driver, Run
from turnspec.harness.drivers.json_events import EVERY_LAST_FRAME, Json, data_url
from turnspec.protocol import FunctionCall, FunctionCallOutput, SubmitRequest


class OpenAiDriver(Driver):
    capabilities = frozenset({"history", "finish-reasons", "caller-tools"})
    carries = frozenset({"reasoning", "usage", "finish-reasons", "model-choice", "caller-tools"})
    extras = frozenset({"regenerate", "edit", "attachments"})
    last_frames = EVERY_LAST_FRAME  # the official client raises an error for a status or a broken connection

    def __init__(self, http: httpx.Client, routes: Mapping[str, str], body: Mapping[str, Any]) -> None:
        super().__init__(http, routes, body)
        self._asked: dict[str, SubmitRequest] = {}

    @abstractmethod
    def answer(self, text: str, calls: list[tuple[FunctionCall, str]]) -> Iterator[Json]:
        """An earlier answer, and its tool calls with their results, as the client sends them back."""

    @abstractmethod
    def parts(self, prompt: str | None, images: list[str]) -> Iterator[Json]:
        """The content of a question that has images, which are `data:` URLs."""

    def request(self, run: Run, route: str, fields: Json) -> httpx.Request:
        chosen = {"model": run.request.model} if run.request.model else {}
        body = {"model": USUAL_MODEL, **self.filled(self.body, run), **chosen, **fields, "stream": True}
        return self.http.build_request("POST", self.path(route, run), json=body)

    def conversation(self, run: Run) -> list[Json]:
        """As a careful client has it: no empty answer, and no tool call without a result."""
        self._asked[run.run_id] = run.request
        requests = [*(self._asked[turn.id] for turn in run.earlier), run.request]
        results = {each.call_id: each.output for request in requests for each in request.tool_outputs}
        messages: list[Json] = []
        for request, turn in zip(requests, [*run.earlier, None], strict=True):
            images = [*map(data_url, request.attachments)]
            if content := [*self.parts(request.prompt, images)] if images else request.prompt:
                messages.append({"role": "user", "content": content})
            if turn:
                items = turn.output_items
                results |= {
                    item.call_id: item.output for item in items if isinstance(item, FunctionCallOutput)
                }
                calls = (item for item in items if isinstance(item, FunctionCall) and item.call_id in results)
                messages += self.answer(turn.text, [(call, results[call.call_id]) for call in calls])
        return messages

    def forget(self, run: Run) -> None:
        for run_id in (run.run_id, *(turn.id for turn in run.earlier)):
            self._asked.pop(run_id, None)
