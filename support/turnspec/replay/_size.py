"""How large a request is, and what each API says when it is too large for the model."""

from collections.abc import Sequence

from turnspec.providers import CallPart, Part, PromptPart, ResultPart, TextPart
from turnspec.replay._reply import Api

TOO_LONG = "context_length_exceeded"

_CHARACTERS_PER_TOKEN = 4
# Client libraries recognise this refusal by its words, so these are the providers' own phrases.
_REFUSALS: dict[Api, str] = {
    "openai": "Your input exceeds the context window of this model.",
    "anthropic": "prompt is too long: {sent} tokens > {limit} maximum",
    "chat": "This model's maximum context length is {limit} tokens. "
    "However, your messages resulted in {sent} tokens.",
}


def characters_in(conversation: Sequence[Part], instructions: str | None) -> int:
    return len(instructions or "") + sum(len(_text(part)) for part in conversation)


def tokens_for(characters: int) -> int:
    return -(-characters // _CHARACTERS_PER_TOKEN)


def too_long_message(api: Api, characters: int, limit: int) -> str:
    return _REFUSALS[api].format(sent=tokens_for(characters), limit=max(limit, 0) // _CHARACTERS_PER_TOKEN)


def _text(part: Part) -> str:
    if isinstance(part, CallPart):
        return part.arguments
    if isinstance(part, ResultPart):
        return part.output
    return part.text if isinstance(part, PromptPart | TextPart) else ""
