"""Judges each call as the real API would, and picks its answer."""

from collections.abc import Sequence

from turnspec.replay._apis import APIS
from turnspec.replay._apis.spec import Headers
from turnspec.replay._ledger import Ledger
from turnspec.replay._refusal import Refused
from turnspec.replay._reply import ReceivedCall, Rejection, Structure
from turnspec.replay._scripts import Entry, Scripts, best_match, is_masked, latest_prompts
from turnspec.replay._side_calls import SideCalls
from turnspec.replay._side_calls.shapes import texts_in
from turnspec.replay._side_calls.wording import looks_like_a_side_call
from turnspec.replay._size import characters_in, overflow
from turnspec.replay.fixture import Fixture, calls_made, nearest_first


class Dispatcher:
    def __init__(self, fixtures: Sequence[Fixture], side_calls: SideCalls, *, lenient: bool) -> None:
        self.scripts = Scripts()
        self.ledger = Ledger()
        self.context_limit: int | None = None
        self.unreadable_images: set[str] = set()
        self._fixtures = fixtures
        self._fixture_prompts = {fixture.prompt for fixture in fixtures if fixture.prompt}
        self._side_calls = side_calls
        self._lenient = lenient

    def choose(self, call: ReceivedCall, headers: Headers) -> Entry:
        """Fills in the record of the call from its body. Raises Refused, and then no script has moved on."""
        read_into(call, self.ledger)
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
            raise Refused(f"The model has no script for {what} {asked[:200]!r}", kind="unscripted")
        if queue := self.scripts.queues.get(call.prompt or ""):
            queue.popleft()
        return entry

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
        fixtures = nearest_first(self._fixtures, APIS[call.api].provider_id or "", call.model)
        fitting = (one for one in fixtures if one.prompt == call.prompt and made < len(one.calls))
        return next((Entry(fixture.calls[made]) for fixture in fitting), None)

    def _check(self, call: ReceivedCall, headers: Headers) -> None:
        api = APIS[call.api]
        api.check(call.body, headers, self.ledger)
        if not self._lenient:
            api.check_strictly(call.body, self.ledger)

    def _if_unreadable(self, call: ReceivedCall) -> Entry | None:
        if any(part.kind == "image" and part.data in self.unreadable_images for part in call.conversation):
            return Entry(
                Rejection(400, message="An image in the request cannot be read.", code="invalid_image")
            )
        return None

    def _if_too_long(self, call: ReceivedCall) -> Entry | None:
        api, limit = APIS[call.api], self.context_limit
        if limit is None or api.truncates(call.body):
            return None
        size = characters_in(call.conversation, call.instructions)
        return Entry(overflow(api.too_long, size, limit)) if size > limit else None


def read_into(call: ReceivedCall, ledger: Ledger) -> None:
    api, call.model = APIS[call.api], str(call.body["model"])
    call.conversation, call.instructions = api.read(call.body, ledger)
    tools, forced, call.structure = api.offer(call.body)
    call.tool_names = list(tools)
    # Among several tools we pick none, since the backend might really run it.
    if forced and len(names := [name for name in tools if forced in {True, name}]) == 1:
        call.structure = Structure(names[0], {"type": "object", **tools[names[0]]}, is_tool=True)
