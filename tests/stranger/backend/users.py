"""Whose a conversation is. The header x-user stands in for a session."""

import os
import re
from itertools import count

from aiohttp import web

from . import chats
from .switches import choice, defect

_QUESTIONS = count(1)


def count_question():
    if next(_QUESTIONS) > float(os.environ.get("STRANGER_QUOTA", "inf")):
        raise web.HTTPTooManyRequests


def name(request):
    return request.headers.get("x-user", "")


def chat_for(request, chat, *, unchecked=False):
    """The key that the conversation is kept under. It is a 404 for anyone but its owner."""
    if choice("ids-of-its-own-form") and not re.fullmatch(r"[\da-f]{24}", chat):
        raise ValueError(chat)  # as a database's driver does
    if choice("ids-are-per-user"):
        return f"{name(request)}/{chat}"
    skipped = unchecked or (defect("no-name-skips-the-check") and not name(request))
    if not skipped and any(turn.owner != name(request) for turn in chats.CHATS.get(chat, ())[:1]):
        raise web.HTTPNotFound
    return chat


def listed(request):
    firsts = (turns[0] for turns in reversed(chats.CHATS.values()) if turns)
    own = (turn for turn in firsts if turn.owner == name(request) or defect("lists-everyones-chats"))
    if choice("lists-chats-once-answered"):
        own = (turn for turn in own if any(map(_was_answered, chats.CHATS[turn.chat])))
    if defect("lists-chats-whose-first-turn-finished"):
        own = filter(_was_answered, own)
    return [{"id": turn.chat.rpartition("/")[2], "title": turn.question} for turn in own]


def _was_answered(turn):
    return turn.ending and turn.ending["how"] == "finished"
