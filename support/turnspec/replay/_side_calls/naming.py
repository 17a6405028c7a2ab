"""Names for the kinds of call that a backend makes. Each stands for some words that only that kind holds."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import count, takewhile

from turnspec.replay._reply import ReceivedCall
from turnspec.replay._scripts import latest_prompts
from turnspec.replay._side_calls.shapes import mentions, plain, texts_in

_MOST_WORDS = 6


def name_of(call: ReceivedCall, names: Mapping[str, str], question: str | None) -> str | None:
    """By its instructions, or else by its schema's name, its model and the words around the question."""
    around = [
        text.replace(question, "\n") if question else text for text in latest_prompts(call.conversation)
    ]
    others = [call.structure.name if call.structure else "", call.model, *around]
    for text in map(plain, (call.instructions or "", "\n".join(others)) if names else ()):
        if held := [name for name, words in names.items() if plain(words) in text]:
            return max(held, key=lambda name: len(names[name]))
    return None


def propose(
    call: ReceivedCall, opening: Sequence[ReceivedCall], said: Collection[str], taken: Collection[str]
) -> dict[str, str]:
    """A name for this side call, from what it did in the opening conversation, if any words tell it apart."""
    answers = [each for each in opening if not each.side_call]
    own = (words for words in _beginnings(call, said) if not any(mentions(each, words) for each in answers))
    if (words := next(own, None)) is None:
        return {}
    alike = [each for each in opening if mentions(each, words)]
    if any(call.marker in text for each in answers for text in texts_in(each) if call.marker):
        name = "router" if call.structure else "rewrite"
    elif len(alike) == 1 < len(answers) and not mentions(call, answers[-1].question or ""):
        name = "title"
    elif gives_a_verdict(call):
        name = "guardrail"
    else:
        name = "router" if "'enum'" in str(call.structure) else "helper"
    numbered = (f"{name} {number}" if number > 1 or name == "helper" else name for number in count(1))
    return {next(each for each in numbered if each not in taken): words}


def gives_a_verdict(call: ReceivedCall) -> bool:
    fields = ((call.structure and call.structure.schema) or {}).get("properties", {})
    return any(isinstance(each, dict) and each.get("type") == "boolean" for each in fields.values())


def _beginnings(call: ReceivedCall, said: Collection[str]) -> Iterator[str]:
    """The first words of each sentence of the backend's own, up to any that could be a date or an id."""
    cuts = "|".join([*map(re.escape, said), r"\n", r"(?<=[.?!:])\s"])
    for text in (call.instructions or "", *latest_prompts(call.conversation)):
        for sentence in re.split(cuts, text):
            words = [*takewhile(lambda word: not re.search(r"\d", word), sentence.split()[:_MOST_WORDS])]
            if len(words) > 1:
                yield " ".join(words)
