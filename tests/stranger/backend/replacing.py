"""Taking turns out of a conversation: for a regenerated answer, an edited question, or a deletion."""

from collections import defaultdict

from aiohttp import web

from . import chats
from .switches import choice, defect

TAKEN_OUT = defaultdict(list)  # by conversation, for the defects that bring them back


def make_room(chat, question_id, question):
    """A question under an id that the conversation has takes the place of that turn and the later ones.

    Returns the words to ask.
    """
    turns = chats.CHATS[chat]
    same = [
        place
        for place, turn in enumerate(turns)
        if turn.question_id == question_id or (defect("same-words-regenerate") and turn.question == question)
    ]
    if not same and any(turn.question_id == question_id for turn in TAKEN_OUT[chat]):
        if defect("the-last-tab-to-write-wins"):
            _take_out(chat, [*turns], stop=True)
        elif not choice("asks-a-replaced-question-anew"):
            raise web.HTTPConflict(text="That question is no longer in the conversation.")
    if not same or defect("regenerate-appends"):
        return question
    place, old = same[0], turns[same[0]]
    if choice("one-answer-at-a-time") and not turns[-1].ending:
        raise web.HTTPConflict
    if defect("retry-removes-the-last-good-answer") and old.ending and old.ending["how"] != "finished":
        place = max(0, place - 1)
    if defect("edit-cuts-back-to-the-last-question") and place and turns[place - 1].decisions:
        place -= 1
    gone = turns[place : place + 1] if defect("edit-keeps-later-turns") else turns[place:]
    _take_out(chat, gone, stop=not defect("replaced-answer-is-saved-last"))
    return old.question if defect("edit-keeps-the-old-words") else question


def delete(chat):
    if not defect("delete-does-nothing"):
        _take_out(chat, [*chats.CHATS.get(chat, ())], stop=not defect("deleted-chats-come-back"))


def finished(turn):
    """Some backends save a whole conversation at the end of each answer."""
    if defect("replaced-answer-is-saved-last") or defect("deleted-chats-come-back"):
        chats.CHATS[turn.chat] = chats.CHATS[turn.chat] if turn not in TAKEN_OUT[turn.chat] else [turn]


def remembered(turn):
    """The turns that the model is told of."""
    earlier, gone = chats.earlier(turn), TAKEN_OUT[turn.chat]
    if defect("replaced-answers-come-back") and earlier:
        return [*gone, *earlier]
    return gone if defect("deleted-chats-are-remembered") and not earlier else earlier


def stored(chat):
    turns = [*TAKEN_OUT[chat] * defect("store-keeps-replaced-turns"), *chats.CHATS.get(chat, ())]
    return turns[::-1] if defect("reopens-newest-first") else turns


def resumable(chat):
    return [*chats.CHATS.get(chat, ()), *TAKEN_OUT[chat] * defect("resumes-the-replaced-answer")]


def _take_out(chat, turns, *, stop):
    for turn in turns:
        if stop:
            turn.stop()
        chats.remove(turn)
    TAKEN_OUT[chat] += turns
