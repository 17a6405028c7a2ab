"""Tells a backend's side calls (a title, a router, a rewritten question) from the call that answers.

It learns by asking. In an opening conversation every call is given a marker of its own. The calls whose
markers reach the reader are answers, and the rest are side calls, known from then on by their shape.
"""

import json
import random
import string
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from turnspec.replay._reply import CallTool, ReceivedCall, Reply, Say
from turnspec.replay._side_calls.naming import gives_a_verdict, name_of, propose
from turnspec.replay._side_calls.schema_values import value_fitting
from turnspec.replay._side_calls.shapes import Shape, shape_of, texts_in
from turnspec.replay.fixture import calls_made

_NEUTRAL = "A short conversation"
_MOST_SHAPES = 100


@dataclass(slots=True)
class _Round:
    """One question of the opening conversation, and the calls that it led to."""

    question: str
    choice: int
    calls: list[ReceivedCall] = field(default_factory=list)


class SideCalls:
    def __init__(self, names: Mapping[str, str]) -> None:
        self.names = dict(names)
        self.answering: set[str | None] = set()  # the names of the calls that answered in the opening
        self.helpers: dict[str, str] = {}  # those of the others, each with the verdict that it was not given
        self._rounds: list[_Round] = []
        self._questions: set[str] = set()
        self._markers: set[str] = set()
        self._answers: set[Shape] = set()
        self._others: set[Shape] = set()
        self._choice = 0

    @property
    def learned(self) -> bool:
        return bool(self._answers)

    @property
    def opening_question(self) -> str | None:
        return self._rounds[-1].question if self._rounds else None

    def mark(self, question: str, choice: int) -> None:
        if not question.strip():
            raise ValueError("The opening question has no words")
        self._rounds.append(_Round(question, choice))
        self._questions.add(question)

    def learn(self, shown: Iterable[str]) -> list[ReceivedCall]:
        seen = "\n".join(shown).casefold()
        rounds, self._rounds = self._rounds, []
        found: list[ReceivedCall] = []
        for one in rounds:
            answers = [call for call in one.calls if call.marker and call.marker in seen]
            if not answers:  # the question failed, which says nothing about its calls
                continue
            self._choice = one.choice
            self._answers.update(map(self._example, answers))
            self.answering.update(call.name for call in answers)
            for call in one.calls:
                call.side_call = call not in answers
                if call.side_call and not self._answers_someone_else(call):
                    self._others.add(self._example(call))
                    found.append(call)
        calls, said = [call for one in rounds for call in one.calls], self._questions | self._markers
        for call in found:
            if name_of(call, self.names, call.question) in self.answering | {None}:
                self.names |= propose(call, calls, said, self.names)
            call.name = name_of(call, self.names, call.question)
            other = _value_for(call, _NEUTRAL, self._choice + 1) if gives_a_verdict(call) else ""
            self.helpers["helper" if call.name in self.answering else call.name or "helper"] = other
        return found

    def _answers_someone_else(self, call: ReceivedCall) -> bool:
        """Such as a job from before a restart. It is made as an answer is, about nothing that we said."""
        ours = self._questions | self._markers
        if any(said in text for text in texts_in(call) for said in ours):
            return False
        return any(answer.is_matched_by(shape_of(call)) for answer in self._answers)

    def marked_reply(self, call: ReceivedCall) -> Reply:
        opening = self._rounds[-1]
        # Letters alone make one word to every tokenizer, and to every filter of numbers and ids.
        call.marker = "zq" + "".join(random.choices(string.ascii_lowercase, k=10))
        self._markers.add(call.marker)
        reply = _fitting(call, f"{opening.question} {call.marker}", opening.choice)
        opening.calls.append(call)
        return reply

    def stand_in(self, call: ReceivedCall, question: str | None) -> Reply:
        """A reply that the backend can use. After learning it is the question, which a rewrite must keep."""
        if not self.learned:
            return _fitting(call, _NEUTRAL, self._choice)
        # A call made in the background may arrive after the opening conversation is over.
        late = not question and any(asked in text for text in texts_in(call) for asked in self._questions)
        if late and len(self._others) < _MOST_SHAPES:
            self._others.add(self._example(call))
        return _fitting(call, question or _NEUTRAL, self._choice)

    def is_known(self, call: ReceivedCall) -> bool:
        """Whether it is made just as a side call that has been learnt."""
        shape = shape_of(call) if self._others else None
        return any(shape and one.is_matched_by(shape) for one in self._others)

    def is_like_an_answer(self, call: ReceivedCall) -> bool:
        shape = shape_of(call)
        return any(one.wording and one.is_matched_by(shape) for one in self._answers)

    def recognises(self, call: ReceivedCall) -> bool:
        if not self.learned:
            return False
        shape = shape_of(call)
        if any(all(one.lead_over(answer, shape) > 0 for answer in self._answers) for one in self._others):
            return True
        # A call that hands back a tool's result goes on with the answer, however it is made.
        return not calls_made(call.conversation) and all(one.is_foreign(shape) for one in self._answers)

    def _example(self, call: ReceivedCall) -> Shape:
        return shape_of(call, without=self._questions | self._markers)


def _fitting(call: ReceivedCall, text: str, choice: int) -> Reply:
    wanted = call.structure
    # Calling a forced tool a second time could keep the backend in a loop for ever.
    if wanted is None or (wanted.is_tool and calls_made(call.conversation)):
        return Reply((Say(text),))
    return _carrying(call, _value_for(call, text, choice))


def _value_for(call: ReceivedCall, text: str, choice: int) -> str:
    schema = (call.structure and call.structure.schema) or {"type": "object", "required": ["text"]}
    return json.dumps(value_fitting(schema, text, choice), ensure_ascii=False)


def as_written(call: ReceivedCall, reply: str, question: str) -> Reply:
    is_json = reply.lstrip().startswith(('{"', "{ ", "{\n", "[")) or call.structure is not None
    quoted = json.dumps(question, ensure_ascii=False)[1:-1] if is_json else question
    return _carrying(call, reply.replace("{prompt}", quoted))


def _carrying(call: ReceivedCall, text: str) -> Reply:
    wanted = call.structure
    return Reply((CallTool(wanted.name, text) if wanted and wanted.is_tool else Say(text),))
