"""Writes conversations as Gherkin: the model does what it did, and the reader must be shown it."""

import json
import re
from collections.abc import Iterator
from textwrap import indent, shorten

from turnspec.harness.blanks import KINDS
from turnspec.importing.conversations import Part, Turn

NO_ANSWER = "(The recording has no answer here.)"
_BROKEN_ARGUMENTS = '{"cut off'
_FENCE = re.compile('["“”]{3}')
_escaped = KINDS["Text"].write
_Step = tuple[str, str]


def feature_of(conversations: list[list[Turn]], source: str) -> str:
    lines = [f"Feature: Imported from {_escaped(source)}"]
    for number, turns in enumerate(conversations, 1):
        title = _escaped(shorten(turns[0].question[:200], 70, placeholder="…")).replace('\\"', '"')
        lines += ["", f"  Scenario: Conversation {number}, {title}"]
        last = ""
        for keyword, text in _steps_of(turns):
            lines.append(indent(f"{'And' if keyword == last else keyword} {text}", "    "))
            last = keyword
    return "\n".join(lines) + "\n"


def _steps_of(turns: list[Turn]) -> Iterator[_Step]:
    remembered = ""
    for turn in turns:
        has_answer = turn.parts and turn.parts[-1].kind == "say"
        parts = turn.parts if has_answer else [*turn.parts, Part("say", NO_ANSWER)]
        action, said = _ending_in("the reader asks", turn.question), []
        for part in parts:
            yield "Given", _script_for(part, is_last=part is parts[-1])
            said += [part.text] * (part.kind == "say")
            if part.approved is not None:
                yield "When", action
                action, said = f"the reader {'allows' if part.approved else 'denies'} the call", []
        yield "When", action
        yield "Then", "the turn is completed"
        for text in said:  # backends differ in what they put between two texts
            yield "Then", _ending_in("the answer contains" if said[1:] else "the finished answer reads", text)
        for call in (part for part in parts if isinstance(part.arguments, dict)):
            if not call.failed and call.approved is not False:
                yield "Then", f'the tool "{_escaped(call.text)}" is called with {_as_json(call)}'
        if remembered:
            yield "Then", _ending_in("the model is sent", remembered)
        remembered = shorten(said[-1][:200], 60, placeholder="", break_on_hyphens=False)
    yield "Then", "what is stored is what the reader saw"


def _script_for(part: Part, *, is_last: bool) -> str:
    if part.kind == "call":
        return f'the model will call "{_escaped(part.text)}" with {_as_json(part)}'
    return _ending_in(f"the model will {'answer' if is_last else part.kind}", part.text)


def _as_json(call: Part) -> str:
    text = (
        json.dumps(call.arguments, ensure_ascii=False)
        if isinstance(call.arguments, dict)
        else _BROKEN_ARGUMENTS
    )
    return "".join(each if each.isprintable() else _escaped(each) for each in text)


def _ending_in(words: str, text: str) -> str:
    """Several lines go in a block, if Gherkin will give them back as they are."""
    lines = text.split("\n")
    is_plain = all(line.isprintable() and line == line.rstrip() for line in lines) and not _FENCE.search(text)
    if lines[1:] and is_plain and text == text.strip():
        return f"{words}:\n" + indent(f'"""\n{text}\n"""', "  ")
    return f'{words} "{_escaped(text)}"'
