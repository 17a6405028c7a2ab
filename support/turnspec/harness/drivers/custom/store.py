"""Reading a stored conversation as `[store]` describes it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from turnspec.harness.checks.searching import without_spaces
from turnspec.harness.drivers.custom.description import Store
from turnspec.harness.drivers.custom.frames import entries, tell_tools
from turnspec.harness.drivers.driver import Run
from turnspec.harness.drivers.json_events import Json
from turnspec.harness.drivers.narrator import Events, Narrator
from turnspec.harness.drivers.searching import search, words_at
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history.facts import Exchange


@dataclass
class StoredTurn:
    """A question, and the messages from it to the next."""

    store: Store
    question: str
    messages: list[Any]

    @property
    def parts(self) -> list[Any]:
        if not self.store.parts:
            return self.messages
        return [part for each in self.messages[1:] for part in entries(search(self.store.parts, each))]

    @property
    def answer(self) -> str | None:
        said = [words for part in self.parts if (words := words_at(self.store.answer, part)) is not None]
        return "".join(said) if said else None

    def exchange(self) -> Exchange:
        images = entries(search(self.store.images, self.messages[0]))
        return Exchange(self.question, self.answer or "", len(images))

    def retold(self, tell: Narrator) -> Events:
        store = self.store
        for part in self.parts:
            for place, tell_words in ((store.thinking, tell.think), (store.answer, tell.say)):
                yield from tell_words(words_at(place, part) or "")
                yield from tell.end_text()
            calls, results = (entries(search(place, part)) for place in (store.tool_call, store.tool_result))
            yield from tell_tools(tell, calls, results)


def branches(store: Store, document: Json) -> Iterator[list[StoredTurn]]:
    """The conversation as it ends at each of its last messages, the newest first."""
    if not isinstance(messages := search(store.messages, document), list):
        raise BrokenPromise(f"store.messages: `{store.messages}` finds no list.", event=document["raw"])
    if not store.parent:
        yield _turns(store, messages)
        return
    parents = {str(search(store.parent, each)) for each in messages}
    by_id = {str(search(store.id, each)): each for each in messages}
    for last in (name for name in reversed(by_id) if name not in parents):
        line, name = {}, last
        while name in by_id and name not in line:
            line[name] = by_id[name]
            name = str(search(store.parent, by_id[name]))
        yield _turns(store, [*reversed(line.values())])


def turn_of(asked: Sequence[Run], turns: list[StoredTurn], every: Collection[Run]) -> StoredTurn | None:
    """That of the last of `asked`, by its words. If the store has changed those, its place must tell."""
    words = [without_spaces(run.request.prompt) for run in asked]
    alike = [turn for turn in turns if without_spaces(turn.question) == words[-1]]
    known = {without_spaces(run.request.prompt) for run in every}
    in_place = [
        turn for turn in turns[len(asked) - 1 : len(asked)] if without_spaces(turn.question) not in known
    ]
    return next(iter(alike[words.count(words[-1]) - 1 :] or in_place), None)


def untangle(turns: list[StoredTurn], said: Mapping[str | None, str]) -> list[StoredTurn]:
    """Of two questions at once, a flat list may hold both before either answer. `said` is by question."""
    for turn, later in pairwise(turns):
        if turn.answer is None and (words := said.get(turn.question)):
            late = [each for each in later.messages[1:] if words_at(turn.store.answer, each) == words]
            if late:
                later.messages.remove(late[0])
                turn.messages.append(late[0])
    return turns


def _turns(store: Store, messages: list[Any]) -> list[StoredTurn]:
    turns: list[StoredTurn] = []
    for message in messages:
        if (question := words_at(store.question, message)) is not None:
            turns.append(StoredTurn(store, question, []))
        if turns:
            turns[-1].messages.append(message)
    return turns
