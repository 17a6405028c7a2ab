"""Adapters that translate between a neutral conversation and each provider's API."""

from turnspec.providers._factory import DefaultModelFactory
from turnspec.providers.stream import (
    CallStart,
    Finish,
    ModelEvent,
    ModelFactory,
    ProviderError,
    StreamAdapter,
    TextDelta,
    TextEnd,
    TextStart,
)
from turnspec.providers.transcript import (
    CallPart,
    ImagePart,
    ModelRequest,
    Native,
    OpaquePart,
    Part,
    PromptPart,
    ResultPart,
    TextPart,
    Turn,
)

__all__ = [
    "CallPart",
    "CallStart",
    "DefaultModelFactory",
    "Finish",
    "ImagePart",
    "ModelEvent",
    "ModelFactory",
    "ModelRequest",
    "Native",
    "OpaquePart",
    "Part",
    "PromptPart",
    "ProviderError",
    "ResultPart",
    "StreamAdapter",
    "TextDelta",
    "TextEnd",
    "TextPart",
    "TextStart",
    "Turn",
]
