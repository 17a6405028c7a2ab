"""The model's side of a scenario: what it will say to the next question."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path
from typing import Any

from turnspec._suite_files import SUITE
from turnspec.harness._backends.backend import Backend
from turnspec.harness._errors import BrokenPromise, CannotTell
from turnspec.replay import (
    CallTool,
    Fixture,
    FixtureCall,
    FixtureError,
    Hold,
    ReceivedCall,
    Rejection,
    Reply,
    Say,
    ScriptedProvider,
    Think,
    load_fixture,
)

_UNEXPECTED = Reply((Say("(The model did not expect to be called again.)"),))


@dataclass(slots=True)
class Script:
    prompt: str
    calls: list[Reply | FixtureCall | Rejection] = field(default_factory=list)
    holds: list[Hold] = field(default_factory=list)
    fixture: Fixture | None = None
    tool_was_swapped: bool = False

    @property
    def parts(self) -> list[Say | Think | CallTool]:
        replies = (call.reply if isinstance(call, FixtureCall) else call for call in self.calls)
        return [part for reply in replies if isinstance(reply, Reply) for part in reply.parts]

    @property
    def answer(self) -> str:
        return "".join(part.text for part in self.parts if isinstance(part, Say))


class Model:
    def __init__(self, provider: ScriptedProvider, backend: Backend, fixture_folder: Path) -> None:
        self._provider, self._backend, self._fixture_folder = provider, backend, fixture_folder
        self._parts: list[Say | Think | CallTool] = []
        self._calls: list[Reply | Rejection] = []
        self._fixtures: list[Fixture] = []

    def will_start_with(self, part: Say | Think) -> None:
        self._parts.append(part)

    def will(self, *parts: Say | CallTool, **manner: Any) -> None:
        """Ends one call to the model with these parts. `manner` is the rest of a Reply."""
        self._calls.append(Reply((*self._parts, *parts), **manner))
        self._parts = []

    def will_be_turned_away(self, rejection: Rejection, times: int = 1) -> None:
        self._calls += [rejection] * times

    def amend_last_call(self, **manner: Any) -> None:
        if not (self._calls and isinstance(last := self._calls[-1], Reply)):
            raise CannotTell("This step changes what the model will do, so it must follow a step that says.")
        self._calls[-1] = replace(last, **manner)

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

    def harmless_call(self) -> CallTool:
        return CallTool(*self._backend.harmless_call())

    def script(self, prompt: str, pauses: Sequence[str] = (), *, every_word: bool = False) -> Script:
        """Gives the provider all that has been said since the last question, as its script for this one."""
        if self._parts:
            self.will()
        script = Script(prompt, [*self._calls])
        self._calls = []
        fitting = (one for one in self._fixtures if one.prompt in {prompt, None})
        if not script.calls and (fixture := next(fitting, None)):
            self._fixtures.remove(fixture)
            script.fixture, script.calls = fixture, [self._localised(call) for call in fixture.calls]
            script.tool_was_swapped = script.calls != fixture.calls
        script.holds = [Hold(words) for words in (self._word_ends(script) if every_word else pauses)]
        # A lenient provider would take one call too many for a request for a title, and not count it.
        hands_over = script.parts and isinstance(script.parts[-1], CallTool)
        spare = [] if self._backend.offers("reference") or hands_over or not script.calls else [_UNEXPECTED]
        try:
            self._provider.script(prompt, [*script.calls, *spare], script.holds)
        except ValueError as error:
            raise CannotTell(f"{error}.") from error
        return script

    def release(self, script: Script) -> None:
        for hold in script.holds:
            self._provider.release(hold)

    def calls_for(self, prompt: str) -> list[ReceivedCall]:
        return [call for call in self._provider.calls if call.prompt == prompt]

    def last_call_for(self, prompt: str) -> ReceivedCall:
        if not (calls := self.calls_for(prompt)):
            raise BrokenPromise(f'The model was never asked "{prompt}".')
        return calls[-1]

    def _localised(self, call: FixtureCall) -> Reply | FixtureCall:
        """A fixture that reads README.md calls the backend's own harmless tool instead, if that differs."""
        ours = self.harmless_call()
        parts = tuple(
            replace(ours, call_id=part.call_id)
            if isinstance(part, CallTool) and _reads_readme(part)
            else part
            for part in call.reply.parts
        )
        return call if parts == call.reply.parts else replace(call.reply, parts=parts)

    def _word_ends(self, script: Script) -> list[str]:
        shown = (Say, Think) if self._backend.offers("reasoning") else (Say,)
        ends: list[str] = []
        earlier = ""
        for text in (part.text for part in script.parts if isinstance(part, shown)):
            # A hold lands where its words are first said, so words that were said before cannot have one.
            ends += [words for words in accumulate(re.findall(r"\s*\S+", text)) if words not in earlier]
            earlier += f"\n{text}"
        return ends


def file_call(path: str) -> CallTool:
    return CallTool("readFile", json.dumps({"filePath": path}))


def numbered_text(size: int, word: str = "line") -> str:
    """No two lines are alike, so a piece that is lost, repeated or moved always shows."""
    return "".join(f"{word} {number:07}\n" for number in range(size // (len(word) + 9) + 1))[:size]


def numbered_words(count: int) -> str:
    return " ".join(map(str, range(1, count + 1)))


def _reads_readme(part: CallTool) -> bool:
    return part.name == "readFile" and '"README.md"' in part.arguments
