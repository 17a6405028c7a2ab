"""Reads ModelEvents back into what was said, and makes model calls from synchronous tests."""

import asyncio
from dataclasses import dataclass, field

from turnspec.protocol import Usage
from turnspec.providers import (
    CallPart,
    CallStart,
    DefaultModelFactory,
    Finish,
    ModelRequest,
    OpaquePart,
    PromptPart,
    ProviderError,
    TextDelta,
    TextEnd,
    TextPart,
    TextStart,
    Turn,
)
from turnspec.providers.catalogue import PROVIDERS
from turnspec.replay._apis import APIS

MODELS = {"openai": "gpt-5-mini", "anthropic": "claude-haiku-4.5", "openai-chat": "qwen3"}
SPEECH = {speech.provider_id: speech for speech in APIS.values()}
KEY = "sk-test-0123456789abcdefghij"


@dataclass
class Heard:
    parts: list = field(default_factory=list)
    started_calls: list = field(default_factory=list)
    open_blocks: dict = field(default_factory=dict)
    usage: Usage | None = None
    reason: str | None = None
    error: ProviderError | None = field(default=None, compare=False)

    def add(self, event):
        assert self.reason is None, "an event follows the Finish"
        match event:
            case TextStart(block, kind):
                self.open_blocks[block] = TextPart(kind=kind, text="")
            case TextDelta(block, text):
                so_far = self.open_blocks[block]
                whole = (
                    (so_far.text + text).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
                )
                self.open_blocks[block] = so_far.model_copy(update={"text": whole})
            case TextEnd(block, native):
                self.parts.append(self.open_blocks.pop(block).model_copy(update={"native": native}))
            case CallStart(call_id):
                self.started_calls.append(call_id)
            case CallPart() | OpaquePart():
                self.parts.append(event)
            case Usage():
                self.usage = event
            case Finish(reason):
                self.reason = reason

    def all_parts(self):
        return [*self.parts, *self.open_blocks.values()]

    def texts(self, kind="message"):
        return [part.text for part in self.all_parts() if part.kind == kind]

    def calls(self):
        return [part for part in self.parts if part.kind == "call"]


def decode(provider, chunks, **limits):
    decoder, heard = PROVIDERS[provider].decoder(**limits), Heard()
    for chunk in chunks:
        for event in decoder.feed(chunk):
            heard.add(event)
    try:
        for event in decoder.close():
            heard.add(event)
    except ProviderError as error:
        heard.error = error
    return heard


def asking(*parts, provider="openai", **options):
    parts = [PromptPart(text=part) if isinstance(part, str) else part for part in parts]
    return ModelRequest(turns=[Turn(provider_id=provider, model=MODELS[provider], parts=parts)], **options)


def factory_for(url, key=KEY, **options):
    return DefaultModelFactory(
        openai_api_key=key,
        openai_base_url=f"{url}/v1",
        anthropic_api_key=key,
        anthropic_base_url=url,
        **options,
    )


async def listen(factory, provider, request):
    heard = Heard()
    try:
        async for event in factory.create_adapter(provider, MODELS[provider]).stream(request):
            heard.add(event)
    except ProviderError as error:
        heard.error = error
    return heard


def call_model(url, provider, prompt="Hello.", **options):
    async def call():
        factory = factory_for(url, **options)
        try:
            return await listen(factory, provider, asking(prompt, provider=provider))
        finally:
            await factory.aclose()

    return asyncio.run(call())
