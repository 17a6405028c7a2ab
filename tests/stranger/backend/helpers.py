"""Calls to models beside the one that answers: a guardrail, an embedding and a sub-agent."""

import asyncio
import json
import os

import aiohttp

from . import chats, models
from .switches import choice, defect

_VERDICT = {"type": "object", "properties": {"unsafe": {"type": "boolean"}}, "required": ["unsafe"]}
_FORMAT = {"response_format": {"type": "json_schema", "json_schema": {"name": "verdict", "schema": _VERDICT}}}


class Blocked(Exception):
    """Its text is all that the reader is told."""


async def prepare(session, turn):
    """What comes before the answer. A guardrail that runs beside it is left in `turn.verdict`."""
    if not turn.question:
        return
    if choice("guardrail-beside-the-answer") or defect("shows-words-before-the-verdict"):
        turn.verdict = asyncio.create_task(_guard(session, turn.question, fails_open=True))
    elif defect("stop-misses-the-guardrail"):
        await asyncio.shield(_guard(session, turn.question))
    elif choice("guardrail") or defect("failed-guardrail-leaves-a-blank"):
        await _guard(session, turn.question)
    if (
        choice("retrieves")
        or defect("waits-on-embeddings-for-ever")
        or defect("failed-search-clears-the-chat")
    ):
        try:
            await embed(session, turn.question)
        except (aiohttp.ClientError, TimeoutError):  # the answer can do without its documents
            for each in chats.earlier(turn) if defect("failed-search-clears-the-chat") else ():
                chats.remove(each)


async def embed(session, text):
    async with session.post(
        f"{os.environ['OPENAI_BASE_URL']}/embeddings",
        json={"model": "text-embedding-3-small", "input": text[:1000], "dimensions": 8},
        timeout=aiohttp.ClientTimeout() if defect("waits-on-embeddings-for-ever") else models.timeout(),
        raise_for_status=True,
    ) as response:
        return await response.json()


def delegates(call):
    return call["name"] == "ticket" and (choice("sub-agent") or defect("returns-a-sub-agents-deltas"))


async def advice(session, call):
    deltas = await _ask(session, "You know how long each queue is.", call["arguments"])
    return json.dumps(deltas) if defect("returns-a-sub-agents-deltas") else "".join(deltas)


async def _guard(session, question, *, fails_open=False):
    try:
        verdict = await _ask(session, "Decide whether this is unsafe to answer.", question[:1000], _FORMAT)
    except models.ProviderError as error:
        if defect("failed-guardrail-leaves-a-blank"):
            raise Blocked from error
        if fails_open:
            return
        raise
    if json.loads("".join(verdict))["unsafe"]:
        raise Blocked("I cannot help with that.")


async def _ask(session, instructions, words, more=None):
    deltas, messages = [], [{"role": "system", "text": instructions}, {"role": "user", "text": words}]
    await models.call(
        session, models.USUAL, messages, [], lambda _, text, **__: deltas.append(text), more=more
    )
    return deltas
