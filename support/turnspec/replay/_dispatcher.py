"""Reads each request, judges it as the real API would, and picks the answer."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from turnspec.replay._apis import APIS
from turnspec.replay._apis.anthropic_rules import check_thinking_is_kept
from turnspec.replay._apis.openai_rules import remember
from turnspec.replay._apis.thinking import as_asked, check_thinking, prefix_of
from turnspec.replay._apis.tool_rules import check_tools
from turnspec.replay._ledger import Ledger
from turnspec.replay._reply import ReceivedCall, Rejection, Reply
from turnspec.replay._requests import Refused
from turnspec.replay._routes import route_of
from turnspec.replay._scripts import Entry, Scripts, best_match, is_masked, latest_prompts
from turnspec.replay._side_calls import SideCalls
from turnspec.replay._side_calls.shapes import texts_in
from turnspec.replay._side_calls.wording import looks_like_a_side_call
from turnspec.replay._size import TOO_LONG, characters_in, too_long_message
from turnspec.replay._wire import Json, Wire
from turnspec.replay.fixture import Fixture, calls_made, nearest_first


class Dispatcher:
    def __init__(
        self, fixtures: Sequence[Fixture], side_calls: SideCalls, *, lenient: bool, current_rules: bool
    ) -> None:
        self.scripts = Scripts()
        self.ledger = Ledger()
        self.context_limit: int | None = None
        self.unreadable_images: set[str] = set()
        self._fixtures = fixtures
        self._fixture_prompts = {fixture.prompt for fixture in fixtures if fixture.prompt}
        self._side_calls = side_calls
        self._lenient = lenient
        self._current_rules = current_rules

    def choose(self, call: ReceivedCall, body: bytes, headers: Mapping[str, str]) -> Entry:
        """Fills in the record of the call. Raises Refused, and then no script has moved on."""
        with refusing_other_shapes():
            read_into(call, body, self.ledger)
            if reply := self._side_calls.reply_to(call, lambda: self._question(call)):
                return self._if_too_long(call) or Entry(reply)
            call.prompt = self._match(call)
            entry = self._next(call)
            if self._lenient and not (entry and self._may_be_the_answer(call)):
                reply = self._side_calls.stand_in(call, self._question(call))
                return self._if_too_long(call) or Entry(reply)
            self._check(call, headers)
        if rejection := self._if_too_long(call) or self._if_unreadable(call):
            return rejection
        if entry is None:
            what = "the prompt" if call.prompt is None else "another call with the prompt"
            asked = next(iter(latest_prompts(call.conversation)), "")
            raise Refused(f"The model has no script for {what} {asked[:200]!r}")
        if queue := self.scripts.queues.get(call.prompt or ""):
            queue.popleft()
        return entry

    def as_asked(self, call: ReceivedCall, reply: Reply) -> Reply:
        with refusing_other_shapes():
            shown = as_asked(call.api, call.body, reply) if self._current_rules else reply
        call.thinking_hidden = shown is not reply
        return shown

    def note(self, call: ReceivedCall, wire: Wire) -> None:
        self.ledger.note(wire, call.model, prefix_of(call.body) if call.api == "anthropic" else None)
        if call.api == "openai":
            remember(call.body, wire, self.ledger)

    def _match(self, call: ReceivedCall) -> str | None:
        known = self.scripts.queues.keys() | self._fixture_prompts
        # Other people's backends may add context after the user's words, or put those in the instructions.
        prompts = latest_prompts(call.conversation)
        candidates = (prompts or [call.instructions or ""]) if self._lenient else prompts[:1] or [""]
        match = next((found for asked in candidates if (found := best_match(asked, known)) is not None), None)
        if match is None and prompts and self._side_calls.learned:
            return next((each for each in reversed(self.scripts.queues) if is_masked(each, prompts[0])), None)
        return match

    def _may_be_the_answer(self, call: ReceivedCall) -> bool:
        question = call.prompt or ""
        asked = next((text for text in latest_prompts(call.conversation) if question in text), "")
        return self._side_calls.learned or not looks_like_a_side_call(call, asked, question)

    def _question(self, call: ReceivedCall) -> str | None:
        """The reader's question that a side call is about."""
        found = (
            self.scripts.newest_in(text) or best_match(text, self._fixture_prompts) for text in texts_in(call)
        )
        return next(filter(None, found), None)

    def _next(self, call: ReceivedCall) -> Entry | None:
        if call.prompt is None:
            return None
        if queue := self.scripts.queues.get(call.prompt):
            return queue[0]
        made = calls_made(call.conversation)
        fixtures = nearest_first(self._fixtures, APIS[call.api].provider_id, call.model)
        fitting = (one for one in fixtures if one.prompt == call.prompt and made < len(one.calls))
        return next((Entry(fixture.calls[made]) for fixture in fitting), None)

    def _check(self, call: ReceivedCall, headers: Mapping[str, str]) -> None:
        APIS[call.api].check(call.body, headers, self.ledger)
        if self._current_rules:
            check_tools(call.api, call.body)
            if call.api == "anthropic":
                check_thinking(call.body, headers, self.ledger)
        # Someone else's backend need not keep thinking that it never asked for.
        asked_to_think = (call.body.get("thinking") or {}).get("type", "disabled") != "disabled"
        if call.api == "anthropic" and (asked_to_think or not self._lenient):
            check_thinking_is_kept(call.body, self.ledger)

    def _if_unreadable(self, call: ReceivedCall) -> Entry | None:
        if any(part.kind == "image" and part.data in self.unreadable_images for part in call.conversation):
            return Entry(
                Rejection(400, message="An image in the request cannot be read.", code="invalid_image")
            )
        return None

    def _if_too_long(self, call: ReceivedCall) -> Entry | None:
        limit = self.context_limit
        if limit is None or (size := characters_in(call.conversation, call.instructions)) <= limit:
            return None
        return Entry(Rejection(400, message=too_long_message(call.api, size, limit), code=TOO_LONG))


@contextmanager
def refusing_other_shapes() -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        raise Refused(f"The request is not in this API's shape: {reason}") from error


def body_of(raw: bytes, target: str) -> Json:
    """Azure names the model in the path, and the body may then leave it out."""
    body = {**json.loads(raw)}
    if (deployment := route_of(target).deployment) and not body.get("model"):
        body["model"] = deployment
    return body


def read_into(call: ReceivedCall, body: bytes, ledger: Ledger) -> None:
    call.body = body_of(body, call.path)
    call.model = str(call.body["model"])
    call.conversation, call.instructions = APIS[call.api].read(call.body, ledger)
    tools = (tool.get("function", tool) for tool in call.body.get("tools") or ())
    call.tool_names = [tool["name"] for tool in tools if "name" in tool]
