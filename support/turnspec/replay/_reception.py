"""Reads each request, judges it as the real API would, and picks the answer."""

import json
from collections.abc import Mapping, Sequence

from turnspec.replay._anthropic_rules import check_thinking_is_kept
from turnspec.replay._apis import APIS
from turnspec.replay._fixture import Fixture, calls_made, nearest_first
from turnspec.replay._ledger import Ledger, Refused
from turnspec.replay._openai_rules import remember
from turnspec.replay._reply import ReceivedCall, Reply, Say
from turnspec.replay._scripts import Entry, Scripts, best_match, is_chore, latest_prompts
from turnspec.replay._wire import Wire

_NEUTRAL = Reply((Say("A short conversation"),))


class Reception:
    def __init__(self, fixtures: Sequence[Fixture], *, lenient: bool) -> None:
        self.scripts = Scripts()
        self._ledger = Ledger()
        self._fixtures = fixtures
        self._lenient = lenient

    def choose(self, call: ReceivedCall, body: bytes, headers: Mapping[str, str]) -> Entry:
        """Fills in the record of the call. Raises Refused, and then no script has moved on."""
        try:
            read_into(call, body, self._ledger)
            prompts = latest_prompts(call.conversation)
            call.prompt = self._match(call, prompts)
            entry = self._next(call)
            if self._lenient and entry is None:
                call.prompt = None
                return Entry(_NEUTRAL)
            self._check(call, headers)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            reason = f"{error} is missing" if isinstance(error, KeyError) else str(error).partition("\n")[0]
            raise Refused(f"The request is not in this API's shape: {reason}") from error
        if entry is None:
            what = "the prompt" if call.prompt is None else "another call with the prompt"
            raise Refused(f"The model has no script for {what} {next(iter(prompts), '')[:200]!r}")
        if queue := self.scripts.queues.get(call.prompt or ""):
            queue.popleft()
        return entry

    def note(self, call: ReceivedCall, wire: Wire) -> None:
        self._ledger.note(wire, call.model)
        if call.api == "openai":
            remember(call.body, wire, self._ledger)

    def _match(self, call: ReceivedCall, prompts: list[str]) -> str | None:
        known = self.scripts.queues.keys() | {fixture.prompt for fixture in self._fixtures if fixture.prompt}
        # Other people's backends may add context of their own after the user's words.
        for asked in prompts if self._lenient else prompts[:1]:
            if (prompt := best_match(asked, known)) is not None:
                return None if self._lenient and is_chore(call, asked, prompt) else prompt
        return None

    def _next(self, call: ReceivedCall) -> Entry | None:
        if call.prompt is None:
            return None
        if queue := self.scripts.queues.get(call.prompt):
            return queue[0]
        made = calls_made(call.conversation)
        fixtures = nearest_first(self._fixtures, "openai" if call.api == "chat" else call.api, call.model)
        fitting = (one for one in fixtures if one.prompt == call.prompt and made < len(one.calls))
        return next((Entry(fixture.calls[made]) for fixture in fitting), None)

    def _check(self, call: ReceivedCall, headers: Mapping[str, str]) -> None:
        APIS[call.api].check(call.body, headers, self._ledger)
        # Someone else's backend need not keep thinking that it never asked for.
        asked_to_think = (call.body.get("thinking") or {}).get("type", "disabled") != "disabled"
        if call.api == "anthropic" and (asked_to_think or not self._lenient):
            check_thinking_is_kept(call.body, self._ledger)


def read_into(call: ReceivedCall, body: bytes, ledger: Ledger) -> None:
    call.body = {**json.loads(body)}
    call.model = str(call.body["model"])
    call.conversation, call.instructions = APIS[call.api].read(call.body, ledger)
    tools = (tool.get("function", tool) for tool in call.body.get("tools") or ())
    call.tool_names = [tool["name"] for tool in tools if "name" in tool]
