"""Judges each call as the real API would, and picks its answer."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from secrets import token_hex

from turnspec.common.via import VIA
from turnspec.replay._apis import APIS
from turnspec.replay._apis.openai.dialects import check_in_dialect
from turnspec.replay._apis.spec import Headers
from turnspec.replay._ledger import Ledger
from turnspec.replay._purposes import Purposes
from turnspec.replay._refusal import Refused
from turnspec.replay._reply import CallTool, ReceivedCall, Rejection, Reply, Say, Structure
from turnspec.replay._scripts import Entry, Scripts, best_match, is_masked, latest_prompts
from turnspec.replay._side_calls import SideCalls, as_written
from turnspec.replay._side_calls.naming import name_of
from turnspec.replay._side_calls.schema_values import value_fitting
from turnspec.replay._side_calls.shapes import mentions, texts_in
from turnspec.replay._side_calls.wording import looks_like_a_side_call
from turnspec.replay._size import characters_in, overflow
from turnspec.replay.fixture import Fixture, calls_made, nearest_first


class Dispatcher:
    def __init__(
        self,
        fixtures: Sequence[Fixture],
        side_calls: SideCalls,
        rules: Mapping[str, str],
        via: Mapping[str, Sequence[str]],
        *,
        lenient: bool,
    ) -> None:
        self.scripts = Scripts()
        self.ledger = Ledger()
        self.rules = dict(rules)
        self.context_limits: dict[str | None, int | None] = {}  # by name; that with none is for any model
        self.unreadable_images: set[str] = set()
        self._fixtures = fixtures
        self._fixture_prompts = {fixture.prompt for fixture in fixtures if fixture.prompt}
        self._side_calls, self._purposes = side_calls, Purposes(side_calls)
        self._via = via
        self._led: set[tuple[str | None, str]] = set()  # the steps of `via` that each question has just taken
        self._lenient = lenient

    def choose(self, call: ReceivedCall, headers: Headers) -> Entry:
        """Fills in the record of the call from its body. Raises Refused, and then no script has moved on."""
        read_into(call, self.ledger)
        opening = self._side_calls.opening_question
        call.prompt = None if opening else self._match(call)
        call.question = opening or call.prompt
        call.name = name_of(call, self._side_calls.names, call.question)
        call.rule = next((words for words in self.rules if mentions(call, words)), None)
        if opening and call.rule is None:
            return self._if_too_long(call) or Entry(self._side_calls.marked_reply(call))
        is_aside = call.rule is not None or self._purposes.is_a_side_call(call)
        entry = None if is_aside else self._next(call)
        if is_aside or (self._lenient and not (entry and self._may_be_the_answer(call))):
            entry = self._for_a_side_call(call)
        else:
            entry = self._for_the_answer(call, headers, entry)
        return replace(_as_demanded(call, entry), delay=self.scripts.delay_for(call))

    def choose_for_embedding(self, call: ReceivedCall) -> Entry:
        self._set_aside(call)
        call.role = "embedding"
        if self._side_calls.opening_question:
            self._side_calls.helpers[call.role] = ""
        entry = self.scripts.take(call) or Entry(Reply(usage=(0, 0)))
        return replace(entry, delay=self.scripts.delay_for(call))

    def _for_the_answer(self, call: ReceivedCall, headers: Headers, entry: Entry | None) -> Entry:
        self._check(call, headers)
        if call.api == "chat" and entry and isinstance(entry.call, Reply) and entry.call.dialect:
            check_in_dialect(call.body, entry.call.dialect)
        if self._lenient:
            self._purposes.note_answer(call)
        if rejection := self._if_too_long(call) or self._if_unreadable(call):
            return rejection
        if entry is None:
            what = "the prompt" if call.prompt is None else "another call with the prompt"
            asked = next(iter(latest_prompts(call.conversation)), "")
            raise Refused(f"The model has no script for {what} {asked[:200]!r}", kind="unscripted")
        return self._step_towards(entry, call) or self.scripts.take(call) or entry

    def _for_a_side_call(self, call: ReceivedCall) -> Entry:
        side_calls = self._side_calls
        quoted = self._set_aside(call)
        call.role = self._purposes.role_of(call)
        if entry := self._if_too_long(call) or self.scripts.take(call):
            return entry
        if call.rule is None:
            return Entry(side_calls.stand_in(call, quoted))
        call.like_the_answer = side_calls.is_like_an_answer(call)
        if side_calls.opening_question:
            side_calls.helpers.setdefault(call.name or call.role, "")
        return Entry(as_written(call, self.rules[call.rule], quoted or ""))

    def _set_aside(self, call: ReceivedCall) -> str | None:
        """Gives the question that it quotes. One that quotes none, such as a summary, is about the newest."""
        quoted = self._side_calls.opening_question or self._question(call)
        call.side_call, call.prompt = True, None
        call.question = quoted or next(reversed(self.scripts.queues), None)
        return quoted

    def _step_towards(self, entry: Entry, call: ReceivedCall) -> Entry | None:
        """A call that leads to the agent that has the script's next tool, if this agent lacks it."""
        parts = entry.call.parts if isinstance(entry.call, Reply) else ()
        lacking = (one.name for one in parts if isinstance(one, CallTool) and one.name not in call.tool_names)
        steps = (step for tool in lacking for step in reversed(self._via.get(tool, ())))
        step = next(
            (one for one in steps if one in call.tool_names and (call.prompt, one) not in self._led), ""
        )
        if not step:
            self._led = {each for each in self._led if each[0] != call.prompt}
            return None
        self._led.add((call.prompt, step))
        call.role, schema = "via", {"type": "object", **APIS[call.api].offer(call.body).tools[step]}
        arguments = json.dumps(value_fitting(schema, call.prompt or ""))
        return Entry(Reply((CallTool(step, arguments, f"{VIA}{token_hex(10)}"),), usage=(0, 0)))

    def _match(self, call: ReceivedCall) -> str | None:
        known = self.scripts.queues.keys() | self._fixture_prompts
        # Other people's backends may add context after the user's words, or put those in the instructions.
        prompts = latest_prompts(call.conversation)
        candidates = (prompts or [call.instructions or ""]) if self._lenient else prompts[:1] or [""]
        match = next((found for asked in candidates if (found := best_match(asked, known)) is not None), None)
        if match is None and prompts and self._lenient:  # they may also turn CRLF into LF
            folded = {each.replace("\r\n", "\n"): each for each in known if "\r\n" in each}
            match = folded.get(best_match(prompts[0], folded) or "")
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
        if queue := self.scripts.queue_for(call):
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
        api, limit = APIS[call.api], self.context_limits.get(None)
        limit = self.context_limits.get(call.name or call.role, limit)
        if limit is None or api.truncates(call.body):
            return None
        size = characters_in(call.conversation, call.instructions)
        return Entry(overflow(api.too_long, size, limit)) if size > limit else None


def _as_demanded(call: ReceivedCall, entry: Entry) -> Entry:
    """A scripted answer in JSON goes as the arguments of a tool that the call forces."""
    match call.structure, entry.call:
        case Structure(name, is_tool=True), Reply(parts=(*before, Say(text))) as reply if text.startswith(
            "{"
        ):
            return Entry(replace(reply, parts=(*before, CallTool(name, text))))
    return entry


def read_into(call: ReceivedCall, ledger: Ledger) -> None:
    api, call.model = APIS[call.api], str(call.body["model"])
    call.conversation, call.instructions = api.read(call.body, ledger)
    tools, forced, call.structure = api.offer(call.body)
    call.tool_names = list(tools)
    # Among several tools we pick none, since the backend might really run it.
    if forced and len(names := [name for name in tools if forced in {True, name}]) == 1:
        call.structure = Structure(names[0], {"type": "object", **tools[names[0]]}, is_tool=True)
