"""How large a request is, and the error for one that is too large for the model."""

from collections.abc import Sequence

from turnspec.providers import CallPart, Part, PromptPart, ResultPart, TextPart
from turnspec.replay._reply import Rejection

TOO_LONG = "context_length_exceeded"

_CHARACTERS_PER_TOKEN = 4


def characters_in(conversation: Sequence[Part], instructions: str | None) -> int:
    return len(instructions or "") + sum(len(_text(part)) for part in conversation)


def tokens_for(characters: int) -> int:
    return -(-characters // _CHARACTERS_PER_TOKEN)


def tokens_in(conversation: Sequence[Part], instructions: str | None) -> int:
    return tokens_for(characters_in(conversation, instructions))


def overflow(phrase: str, characters: int, limit: int) -> Rejection:
    message = phrase.format(sent=tokens_for(characters), limit=max(limit, 0) // _CHARACTERS_PER_TOKEN)
    return Rejection(400, message=message, code=TOO_LONG)


def _text(part: Part) -> str:
    if isinstance(part, CallPart):
        return part.arguments
    if isinstance(part, ResultPart):
        return part.output
    return part.text if isinstance(part, PromptPart | TextPart) else ""
