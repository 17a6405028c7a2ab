"""Own history: the model is sent this conversation and no other, each turn once, unaltered and in order.

A sound backend may add a system prompt and examples, wrap a question in a template, fold the whole history
into one message, leave the oldest turns out, and drop a turn that did not complete. What it adds by habit is
known from its opening call. So lines are looked for inside what was sent, and only what cannot be one of
those things is a violation.
"""

import re
from collections.abc import Sequence
from itertools import dropwhile

from turnspec.harness.checks.parts import is_shown_as_a_card
from turnspec.harness.checks.transcripts import SPEAKERS, as_transcript, from_lines
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history import History, Turn
from turnspec.harness.history._turn import lines_of
from turnspec.harness.history.facts import Line, ModelCalled

# Shorter texts turn up by chance inside other ones, so they count only as whole lines.
_DISTINCTIVE, _UNMISTAKABLE = 5, 12


def own_history(history: History) -> None:
    for turn in history.turns:
        expect_question_sent(turn)
        for call in turn.calls[:1] + turn.calls[1:][-1:]:
            # A repeated decision comes from a stale tab. Its history or the store's may rightly be sent.
            if not (call.called.refusal or turn.repeats_a_decision):
                expect_own_history(turn, call.called)


def expect_question_sent(turn: Turn) -> None:
    """An answer must not come from a call that stops at an earlier question, and so meets no script."""
    shown = turn.response.text.strip() if turn.completed and turn.asked.prompt and not turn.calls else ""
    for call in turn.history.all(ModelCalled) if shown else ():
        asked = [line.text for line in call.sent if line.kind == "question"]
        is_behind = any(each.asked.prompt in asked[-1:] for each in turn.earlier)
        is_shown = call.at > turn.asked.at and shown == "".join(line.text for line in call.writes).strip()
        if is_behind and is_shown and not call.steered and turn.asked.cue not in call.text:
            sent = _talk(call.sent)
            expected, seen = (as_transcript(from_lines(each)) for each in ([*sent, _question_of(turn)], sent))
            message = f'The model was not sent the question "{turn.asked.cue[:200]}", only an earlier one.'
            raise BrokenPromise(message, expected=expected, seen=seen, kind="lost question")


def expect_own_history(turn: Turn, call: ModelCalled) -> None:
    request = _Request(turn, call)
    for kind, look in {
        "foreign": request.foreign,
        "doubled": request.doubled,
        "misplaced": request.misplaced,
        "invented": request.invented,
    }.items():
        if complaint := look():
            expected, seen = (as_transcript(from_lines(lines)) for lines in (request.own, request.sent))
            raise BrokenPromise(complaint, expected=expected, seen=seen, kind=kind)


class _Request:
    """One call to the model, beside the conversation that it should hold. Each method gives a complaint."""

    def __init__(self, turn: Turn, call: ModelCalled) -> None:
        opening = turn.history.opening
        self._turn, self._conversation = turn, [*turn.earlier, turn]
        self._usual = "\n".join([opening.instructions, *(line.text for line in opening.sent)])
        self._echoes = max(1, self._usual.count(opening.question)) if opening.question else 1
        examples = [line for line in _talk(opening.sent) if opening.question not in line.text]
        self._examples_changed = sum(
            line.kind == "answer" and line not in _talk(call.sent) for line in examples
        )
        self.sent = [line for line in _talk(call.sent) if line not in examples]
        self.own = [line for each in self._conversation for line in _talk(_said_in(each))]
        # What follows the question is this turn's own, such as words before a tool call.
        before = dropwhile(lambda line: line.kind == "answer", reversed(self.sent))
        self._folded = not any(line.kind == "answer" for line in before)
        self._lines = [Line("question", call.instructions), *self.sent] if self._folded else self.sent
        self._whole_turns = [each for each in turn.earlier if _is_owed(each, turn)]
        self._all_there = False

    def foreign(self) -> str | None:
        """Looks for words of another conversation."""
        history = self._turn.history
        ours = "\n".join(line.text for each in self._conversation for line in _said_in(each)).replace(
            "\r\n", "\n"
        )
        others = (line for each in history.turns if each not in self._conversation for line in _said_in(each))
        theirs = {line.text for line in _talk(list(others))} | {history.opening.question}
        found = [
            line.text for line in self.sent if line.text in theirs or line.text in history.said_elsewhere
        ]
        everything = "\n".join(line.text for line in self._lines)
        found += [text for text in theirs if len(text) >= _UNMISTAKABLE and text in everything]
        text = next((text for text in found if text not in ours), None)
        return text and f'The model was sent "{text[:200]}", which is no part of this conversation.'

    def doubled(self) -> str | None:
        """Looks for a line that was sent more often than it was said."""
        for line in dict.fromkeys(self.own):
            allowed = self._count(line, self.own)
            copies = self.sent.count(line) > allowed
            if len(line.text) >= _DISTINCTIVE and line.text not in self._usual:
                copies |= self._count(line, self._lines) > allowed * (
                    self._echoes if line.kind == "question" else 1
                )
            if copies:
                return f'The model was sent the {line.kind} "{line.text[:200]}" more than once.'
        return None

    def misplaced(self) -> str | None:
        """Looks for a line out of order, or a hole. The oldest lines may be missing, but none in between."""
        owed = [line for each in self._whole_turns for line in _owed_of(each)]
        owed += _talk([_question_of(self._turn)])
        lines = self._lines
        for place, line in reversed(list(enumerate(owed))):
            if (before := self._before(line, lines)) is not None:
                lines = self._lines if self._folded else before
            elif self._count(line, self._lines) >= self._count(line, self.own):
                return f'The model was sent the {line.kind} "{line.text[:200]}" out of order.'
            elif any(each.kind == "question" and self._is_surely_in(each, lines) for each in owed[:place]):
                return f'The {line.kind} "{line.text[:200]}" is altered or missing in the history.'
            else:
                return None
        self._all_there = True
        return None

    def invented(self) -> str | None:
        """Looks for an answer that the model never gave.

        It looks only in plain conversations, since a backend may write a line of its own for a summary, a
        tool call or a turn that went wrong.
        """
        said = [line for each in self._conversation for line in _said_in(each)]
        if not self._all_there or self._whole_turns != self._turn.earlier or any(line.name for line in said):
            return None
        texts = [
            line.text
            for line in _talk([each._replace(kind="answer") for each in said if each.kind != "question"])
        ]
        answers = (line.text for line in self.sent if line.kind == "answer")
        strange = [
            answer for answer in answers if not any(text in answer or answer in text for text in texts)
        ]
        if len(strange) > self._examples_changed:
            return f'The model was sent an answer that it never gave: "{strange[-1][:200]}".'
        return None

    def _count(self, wanted: Line, lines: Sequence[Line]) -> int:
        return sum(line.text.count(wanted.text) for line in lines if self._folded or line.kind == wanted.kind)

    def _is_surely_in(self, wanted: Line, lines: Sequence[Line]) -> bool:
        """Whether the line is there, and not just as a later repeat or the backend's own wording."""
        later = self._count(wanted, self.own) - 1 if self._folded else 0
        distinctive = len(wanted.text) >= _DISTINCTIVE and wanted.text not in self._usual
        return (self._count(wanted, lines) if distinctive else lines.count(wanted)) > later

    def _before(self, wanted: Line, lines: Sequence[Line]) -> list[Line] | None:
        """All that comes before the last place where it is said."""
        for place, line in reversed(list(enumerate(lines))):
            before, found, _ = line.text.rpartition(wanted.text)
            if found and (self._folded or line.kind == wanted.kind):
                return [*lines[:place], line._replace(text=before)]
        return None


def _is_owed(earlier: Turn, turn: Turn) -> bool:
    """Whether the earlier turn had completed, with an answer, by the time that this one was asked."""
    if is_shown_as_a_card(earlier.view, earlier.scripted_answer):  # which has no one form as history
        return False
    ended_at = earlier.view.ended_at
    in_time = ended_at is not None and ended_at < turn.asked.at and not earlier.given_up
    finished = bool(earlier.calls) and earlier.calls[-1].how == "finished" and not earlier.is_steered
    return in_time and finished and earlier.completed and bool(_talk(earlier.calls[-1].called.writes))


def _question_of(turn: Turn) -> Line:
    """The turn's question, or the form in which it was first sent if the backend masked its numbers."""
    prompt = turn.asked.prompt or ""
    sent = [line for call in turn.calls[:1] for line in call.called.sent if line.kind == "question"]
    hidden = sent and re.search(r"[\d@]", prompt) and not any(prompt in line.text for line in sent)
    return sent[-1] if hidden else Line("question", prompt)


def _owed_of(turn: Turn) -> list[Line]:
    return _talk([_question_of(turn), *turn.calls[-1].called.writes])


def _said_in(turn: Turn) -> list[Line]:
    """The turn's lines. An agent makes no calls to the model, so its lines are those that the reader saw."""
    response = None if turn.calls else turn.view.so_far()
    written = lines_of(response) if response else [line for call in turn.calls for line in call.called.writes]
    return [_question_of(turn), *written]


def _talk(lines: Sequence[Line]) -> list[Line]:
    """Only the questions and answers, trimmed."""
    return [
        Line(line.kind, line.text.strip().replace("\r\n", "\n"))
        for line in lines
        if line.kind in SPEAKERS and line.text.strip()
    ]
