"""Conversations. A turn is a list of events, each written to a journal on disk before anyone reads it.

step                      a call to the model begins
think   text, signature   more of the model's thinking
say     text              more of its answer
call    id, name, arguments
hold    id                the call waits for approval
result  id, output, ok, denied
end     how (finished, failed or stopped), reason, usage, error
"""

import asyncio
import json
import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from .switches import choice, defect


@dataclass(eq=False)
class Turn:
    chat: str
    question_id: str
    question: str | None  # None when the turn only brings the results of the caller's tools
    brought: list = field(default_factory=list)  # those results
    owner: str = ""
    images: list = field(default_factory=list)
    decisions: dict = field(default_factory=dict)  # on the calls that the turn before held
    answer_id: str = field(default_factory=lambda: f"msg-{uuid4().hex}")

    def __post_init__(self):
        self.events = []
        self.task = self.verdict = None
        self.over = asyncio.Event()
        self._grown = asyncio.Event()
        self.held = None

    @property
    def ending(self):
        return self.events[-1] if self.over.is_set() else None

    def add(self, kind, **fields):
        if self.over.is_set():
            return
        if self.held and (self.held["kind"] != kind or "signature" in fields):
            if not (kind == "end" and defect("drops-what-it-held-back")):
                self._record(self.held)
            self.held = None
        event = {"kind": kind, **fields}
        holds_back = choice("holds-back-three") or defect("drops-what-it-held-back")
        if (choice("whole-words") or holds_back) and kind in {"say", "think"} and "signature" not in fields:
            text = (self.held["text"] if self.held else "") + event["text"]
            words = text[:-3] if holds_back else re.match(r"(?s)(.*\s)?", text)[0]
            self.held = event | {"text": text[len(words) :]} if words != text else None
            if words:
                self._record(event | {"text": words})
        else:
            self._record(event)

    def stop(self):
        waiting = not self.events
        if defect("stop-misses-waiting-turns") and waiting:
            return
        if defect("late-stop-wipes-the-answer") and self.ending:
            self.events[:] = [{"kind": "end", "how": "stopped"}]
        self.add("end", how="finished" if defect("stop-looks-finished") else "stopped")
        if self.task and not defect("stop-leaves-the-model-running"):
            self.task.cancel()

    async def follow(self, start=0):
        """The events from `start` to the ending, in batches as they come."""
        while True:
            grown, batch = self._grown, self.events[start:]
            start += len(batch)
            if batch:
                yield batch
            elif self.ending:
                return
            else:
                await grown.wait()

    def apply(self, event):
        self.events.append(event)
        if event["kind"] == "end":
            self.over.set()
        grown, self._grown = self._grown, asyncio.Event()
        grown.set()

    def _record(self, event):
        _write({"answer": self.answer_id, "event": event})
        self.apply(event)


CHATS = defaultdict(list)  # the turns of each conversation, oldest first
_JOURNAL = Path(os.environ["STRANGER_DATA"]) / "journal.jsonl"


def begin(chat, question_id, question, **more):
    fields = {"chat": chat, "question_id": question_id, "question": question, **more}
    turn = Turn(**fields)
    _write({"turn": fields | {"answer_id": turn.answer_id}})
    CHATS[chat].append(turn)
    return turn


def remove(turn):
    _write({"removed": turn.answer_id})
    CHATS[turn.chat].remove(turn)


def earlier(turn):
    turns = CHATS[turn.chat]
    return turns[: turns.index(turn)]


def pieces(events):
    """The events, with each run of text joined into one."""
    runs = []
    for event in events:
        last = runs[-1][-1] if runs else {}
        if "text" in event and last.get("kind") == event["kind"] and "signature" not in last:
            runs[-1].append(event)
        else:
            runs.append([event])
    return [
        run[-1] | {"text": "".join(each["text"] for each in run)} if "text" in run[0] else run[0]
        for run in runs
    ]


def kept(turn):
    """What is remembered of a turn."""
    if choice("no-partial-answers") and turn.ending and turn.ending["how"] != "finished":
        return [turn.ending]
    if defect("forgets-broken-answers") and turn.ending and turn.ending["how"] == "failed":
        return [turn.ending]
    return turn.events


def recover():
    """Reads the journal, and ends the turns that the last process left open."""
    turns = {}
    if _JOURNAL.exists() and not defect("keeps-chats-in-memory"):
        for line in _JOURNAL.read_text().splitlines():
            entry = json.loads(line)
            if "turn" in entry:
                turn = turns[entry["turn"]["answer_id"]] = Turn(**entry["turn"])
                CHATS[turn.chat].append(turn)
            elif "removed" in entry:
                turn = turns[entry["removed"]]
                CHATS[turn.chat].remove(turn)
            else:
                turns[entry["answer"]].apply(entry["event"])
    if not defect("restart-leaves-turns-open"):
        for turn in turns.values():
            turn.add("end", how="failed", error="The server restarted during this answer.")


def _write(entry):
    os.write(_FILE, json.dumps(entry).encode() + b"\n")


_FILE = os.open(_JOURNAL, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
