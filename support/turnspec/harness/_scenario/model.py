"""The model's side of a scenario: what it will say to the next question."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path
from secrets import token_hex
from typing import Any

from turnspec.common.suite_files import SUITE
from turnspec.harness.backends.backend import Backend
from turnspec.harness.checks.comparing import as_json
from turnspec.harness.errors import CannotTell
from turnspec.replay import (
    CallTool,
    Fixture,
    FixtureCall,
    FixtureError,
    Hold,
    Rejection,
    Reply,
    Say,
    ScriptedProvider,
    Think,
    load_fixture,
)

_Call = Reply | FixtureCall | Rejection
_UNEXPECTED = Say("(The model did not expect to be called again.)")
_ROLES = ("embedding", "summary", "sub-agent", "helper")
_OF_THE_TOOL = {"name", "arguments", "output"}


@dataclass(slots=True)
class Script:
    """What the model will do for one question."""

    prompt: str
    calls: list[_Call] = field(default_factory=list)
    holds: list[Hold] = field(default_factory=list)
    model: str | None = None  # the one that its fixture was recorded from
    provider: str | None = None
    expected: dict[str, Any] | None = None  # the Response that its fixture expects
    named: dict[str, "Script"] = field(default_factory=dict)  # what the models of these names will do
    delays: dict[str | None, Hold] = field(default_factory=dict)  # by the name of a model that is slow

    @property
    def answers(self) -> list[Reply | Rejection]:
        return [call.reply if isinstance(call, FixtureCall) else call for call in self.calls]

    @property
    def parts(self) -> list[Say | Think | CallTool]:
        return [part for reply in self.answers if isinstance(reply, Reply) for part in reply.parts]

    @property
    def every_part(self) -> list[Say | Think | CallTool]:
        return [part for script in (self, *self.named.values()) for part in script.parts]

    @property
    def hands_over(self) -> bool:
        """Whether it ends in a tool call, for a later turn to answer. One that breaks off may be retried."""
        broke_off = any(isinstance(last, Reply) and last.fault for last in self.answers[-1:])
        return bool(self.parts) and isinstance(self.parts[-1], CallTool) and not broke_off


class Model:
    """The one that answers, or with a `name` the one that takes such calls."""

    def __init__(
        self, provider: ScriptedProvider, backend: Backend, fixture_folder: Path, name: str | None = None
    ) -> None:
        self.name = name
        self.is_slow = self.is_looked_at = False
        self._models = {name: self}  # all of them share this. The one that was told of a call last is last.
        self.known_results: dict[str, str] = {}  # by a harmless call's arguments, words in its result
        self.named_tools: set[str] = set()  # that a scenario named, and the suite knows nothing of
        self.dialect: str | None = None
        self._provider, self._backend, self._fixture_folder = provider, backend, fixture_folder
        self._parts: list[Say | Think | CallTool] = []
        self._calls: list[Reply | Rejection] = []
        self._fixtures: list[Fixture] = []
        self._pauses: list[Hold] = []

    def named(self, name: str) -> "Model":
        known = {each.casefold(): each for each in (*self._provider.models, *_ROLES)}
        if (found := known.get(name.strip().casefold())) is None:
            raise CannotTell(
                f'No model is called "{name}". There are: {", ".join(known.values())}. To name another, give '
                f'some words of its instructions under [models] in turnspec.toml: "{name}" = "WORDS"'
            )
        if found not in self._models:
            model = self._models[found] = Model(self._provider, self._backend, self._fixture_folder, found)
            model.known_results, model._models = self.known_results, self._models
            model.named_tools = self.named_tools
        return self._models[found]

    def will_start_with(self, part: Say | Think) -> None:
        self._parts.append(part)

    def will(self, *parts: Say | CallTool, **manner: Any) -> None:
        """Ends one call to the model with these parts. `manner` takes the other fields of a Reply."""
        named = (
            replace(
                part,
                name=self._backend.offered_as(part.name),
                call_id=part.call_id or f"call_{token_hex(12)}",
            )
            if isinstance(part, CallTool)
            else part
            for part in parts
        )
        self._calls.append(Reply((*self._parts, *named), **manner))
        self._parts, self._models[self.name] = [], self._models.pop(self.name)

    def will_pause(self, after: str) -> None:
        """After these words of a reply that is yet to be scripted. With none, before the next reply."""
        self._pauses.append(Hold(after, from_call=len(self._calls)))

    def will_read(self, path: str, times: int = 1) -> None:
        self.will(*[CallTool("readFile", json.dumps({"filePath": path}))] * times)

    def will_be_turned_away(self, rejection: Rejection) -> None:
        self._calls.append(rejection)

    def amend_last_call(self, **manner: Any) -> None:
        calls = next((each._calls for each in reversed(self._models.values()) if each._calls), [])  # noqa: SLF001
        if not (calls and isinstance(last := calls[-1], Reply)):
            raise CannotTell("This step changes what the model will do, so it must follow a step that says.")
        calls[-1] = replace(last, **manner)

    def will_follow(self, name: str) -> None:
        file = name if name.lower().endswith(".json") else f"{name}.json"
        places = [self._fixture_folder / file, SUITE / "fixtures" / file]
        try:
            fixture = load_fixture(next((path for path in places if path.exists()), places[0]))
        except FixtureError as error:
            raise CannotTell(str(error)) from error
        if not fixture.calls:
            raise CannotTell(f"{name} holds events, not a provider's stream, so no model can follow it.")
        self._fixtures.append(fixture)

    def will_be_sent_as(self, name: str) -> None:
        """Plays a fixture in place of what the earlier steps scripted. The two must say the same."""
        if self._parts:
            self.will()
        said, self._calls = self._calls, []
        self.will_follow(name)
        recorded = [call.reply for call in self._fixtures[-1].calls]
        if _gist(said) != _gist(recorded):
            raise CannotTell(
                f"The steps above must say what the model does in the fixture {name}: {_gist(recorded)}."
            )
        for one, other in zip(said, recorded, strict=True):
            if isinstance(one, Reply) and one.usage not in {Reply().usage, other.usage}:
                raise CannotTell(f"The call costs {other.usage} prompt and completion tokens in {name}.")

    def harmless_call(self, number: int = 0) -> CallTool:
        """A call that should succeed. Different numbers give different results, where the tool allows."""
        name, arguments, words = self._backend.harmless_call(number)
        self.known_results[arguments] = words
        return CallTool(name, arguments)

    def script(self, prompt: str, pauses: Sequence[str] = (), *, every_word: bool = False) -> Script:
        """Gives the provider all that was scripted since the last question, as the script for this one."""
        script = self._draft(prompt)
        for name, model in [*self._models.items()]:
            if model.is_slow:
                model.is_slow, script.delays[name] = False, Hold("")
                self._provider.delay(prompt, script.delays[name], model=name)
            if name and (own := model._draft(prompt)).calls:  # noqa: SLF001
                script.named[name] = own
        if self.dialect:
            script.model, script.provider = self._backend.dialects_model, "openai-chat"
            script.calls = [
                replace(each, dialect=self.dialect) if isinstance(each, Reply) else each
                for each in script.answers
            ]
        pauses = self._word_ends(script) if every_word else pauses
        script.holds, ours = [Hold(words) for words in pauses], self._backend.offers("reference")
        script.holds += self._pauses
        left, pauses, self._pauses = script.holds, [hold.after for hold in script.holds], []
        for name, own in script.named.items():
            texts = [part.text for part in own.parts if not isinstance(part, CallTool)]
            holds = [hold for hold in left if hold.after and any(hold.after in text for text in texts)]
            left = [hold for hold in left if hold not in holds]
            calls = [_releasing_whole_words(call, pauses) for call in own.calls]
            self._provider.script(prompt, calls, holds, model=name)
        if not ours:
            script.calls = [_releasing_whole_words(call, pauses) for call in script.calls]
        # A lenient provider would take one call too many for a side call, and not count it.
        spare = [] if ours or script.hands_over or not script.calls else [Reply((_UNEXPECTED,))]
        try:
            self._provider.script(prompt, [*script.calls, *spare], left)
        except ValueError as error:
            raise CannotTell(f"{error}.") from error
        return script

    def _draft(self, prompt: str) -> Script:
        if self._parts:
            self.will()
        script = Script(prompt, [*self._calls])
        self._calls = []
        fitting = (one for one in self._fixtures if one.prompt in {prompt, None})
        if not script.calls and (fixture := next(fitting, None)):
            self._fixtures.remove(fixture)
            self._follow(script, fixture)
        return script

    def answer_aside(self, prompt: str, answer: Say) -> None:
        """Scripts the answer to a question that is not a turn, leaving the next turn's script alone."""
        self._provider.forget(prompt)
        self._provider.script(prompt, [Reply((answer,))])

    def release(self, script: Script) -> None:
        for hold in script.holds:
            self._provider.release(hold)

    def _follow(self, script: Script, fixture: Fixture) -> None:
        script.model, script.provider = fixture.model, fixture.provider
        script.expected = dict(fixture.expected_response)
        for call in fixture.calls:
            parts = tuple(map(self._localised, call.reply.parts))
            script.calls.append(call if parts == call.reply.parts else replace(call.reply, parts=parts))
        if script.calls != fixture.calls and isinstance(items := script.expected.get("output_items"), list):
            script.expected["output_items"] = [
                {key: value for key, value in item.items() if key not in _OF_THE_TOOL} for item in items
            ]

    def _localised(self, part: Say | Think | CallTool) -> Say | Think | CallTool:
        """Points a fixture's reading of README.md at the workspace, or else at the harmless tool."""
        if not (isinstance(part, CallTool) and part.name == "readFile" and '"README.md"' in part.arguments):
            return part
        if workspace := self._backend.workspace:
            path = json.dumps(workspace.relative("README.md"))
            self.known_results[arguments := part.arguments.replace('"README.md"', path)] = ""
            return replace(part, arguments=arguments)
        return replace(self.harmless_call(), call_id=part.call_id)

    def _word_ends(self, script: Script) -> list[str]:
        shown = (Say, Think) if self._backend.offers("reasoning") else (Say,)
        # No space follows a text's last word, so a backend that sends whole words may still be holding it.
        word = r"\s*\S+" if self._backend.offers("reference") else r"\s*\S+(?=\s)"
        ends: list[str] = []
        earlier = ""
        for text in (part.text for part in script.parts if isinstance(part, shown)):
            # A hold lands where its words are first said, so words that were said before cannot have one.
            ends += [words for words in accumulate(re.findall(word, text)) if words not in earlier]
            earlier += f"\n{text}"
        return ends


def _gist(calls: Sequence[Reply | Rejection]) -> str:
    def of(part: Say | Think | CallTool) -> str:
        if isinstance(part, CallTool):
            return f"it calls {part.name} with {json.dumps(as_json(part.arguments), sort_keys=True)}"
        return f'it {"says" if isinstance(part, Say) else "thinks"} "{part.text}"'

    return ", then ".join(
        " and ".join(map(of, call.parts)) if isinstance(call, Reply) else "it is turned away"
        for call in calls
    )


def _releasing_whole_words(call: _Call, pauses: Sequence[str]) -> _Call:
    """Makes a call that pauses send the space after each word with it.

    Many backends hold a word back until they have the space after it, and would not show the last word before
    a pause.
    """
    reply = call.reply if isinstance(call, FixtureCall) else call
    if isinstance(reply, Rejection):
        return call
    texts = [part.text for part in reply.parts if not isinstance(part, CallTool)]
    if not any(words and words in text for words in pauses for text in texts):
        return call
    *parts, last = reply.parts
    breaks_off = reply.fault or reply.stop == "length"
    if breaks_off and not isinstance(last, CallTool) and last.text.endswith(tuple(pauses)):
        last = replace(last, text=f"{last.text} ")
    return replace(reply, parts=(*parts, last), spaces_trail=True)
