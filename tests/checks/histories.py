"""Histories written by hand: a sound turn by default, with any one part of it given wrongly."""

from itertools import count

from turnspec.harness import Narrator, Run
from turnspec.harness.capabilities import CLAIMABLE
from turnspec.harness.history import History
from turnspec.harness.history._history import Opening
from turnspec.harness.history.facts import (
    Asked,
    Connected,
    FrameReceived,
    Line,
    ModelCalled,
    ModelEnded,
    StoreRead,
)
from turnspec.protocol import SSEFrame, StreamEvent, SubmitRequest, Usage

PORTABLE = frozenset(CLAIMABLE) - {"contract"}
CONTRACT = frozenset(CLAIMABLE)
_numbers = count(1)


def question(text):
    return Line("question", text)


def answer(text):
    return Line("answer", text)


def call(call_id, arguments="{}"):
    return Line("call", arguments, call_id, "look")


def result(call_id, text):
    return Line("result", text, call_id)


def history(claims=PORTABLE, *, instructions="", examples=(), template="{}", elsewhere=()):
    sent = (*examples, question(template.replace("{}", "Where do herons sleep?")))
    return History(claims, Opening("Where do herons sleep?", "chat", instructions, sent), elsewhere)


class Playing:
    """Adds one turn's facts to a History."""

    def __init__(self, history, prompt="Pick a city.", *, follows=None, **asked):
        self.history, self.number = history, len(history.turns)
        self.run = Run(request=SubmitRequest(prompt=prompt))
        self.tell = Narrator(self.run)
        follows = tuple(range(self.number) if follows is None else follows)
        history.add(
            Asked(
                turn=self.number, prompt=prompt, cue=prompt, run_id=self.run.run_id, follows=follows, **asked
            )
        )
        self.add(Connected)

    @property
    def turn(self):
        return self.history.turns[self.number]

    def add(self, kind, **fields):
        self.history.add(kind(turn=self.number, **fields))
        return self

    def model(self, *writes, sent=None, how="finished", hung_up=False, **called):
        number, sent = next(_numbers), sent or [question(self.run.request.prompt)]
        usual = {"usage": (12, 8), "tools": ("look",)}
        self.add(ModelCalled, call=number, sent=tuple(sent), writes=writes, **usual | called)
        return self.add(ModelEnded, call=number, how=how, hung_up=hung_up, outcome=how) if how else self

    def shown(self, *tellings, reader=0, event_id=None):
        for payload in (payload for telling in tellings for payload in telling):
            name = event_id or str(next(_numbers))
            event = StreamEvent(
                event_id=name,
                timestamp=0,
                trace_context={},
                run_id=self.run.run_id,
                type=payload.type,
                payload=payload,
            )
            self.add(
                FrameReceived,
                reader=reader,
                frame=SSEFrame(payload.model_dump_json(), id=name),
                events=(event,),
            )
        return self

    def answered(self, text, usage=(12, 8), reason="stop"):
        return self.shown(self.tell.say(text), self.tell.finish(reason, Usage.of(*usage)))

    def failed(self, text="", message="It broke."):
        return self.shown(self.tell.say(text), self.tell.fail(message))

    def used_tools(self, *results, success=True):
        for call_id, output in results:
            self.shown(self.tell.call(call_id, "look", f'"{call_id}"'))
            self.shown(self.tell.result(call_id, output, success=success) if output else ())
        return self

    def joined(self, text, role="onlooker"):
        tell, reader = Narrator(self.run), len(self.turn.views)
        self.add(Connected, reader=reader, role=role)
        return self.shown(tell.say(text), tell.finish("stop"), reader=reader)

    def stored(self, text=None, *, settled=True, **changes):
        seen = self.turn.view.so_far()
        items = (
            [item.model_copy(update={"content": text}) for item in seen.output_items[-1:]]
            if text
            else seen.output_items
        )
        return self.add(
            StoreRead, response=seen.model_copy(update={"output_items": items, **changes}), settled=settled
        )


def plain(said="Porto", shown=None, claims=PORTABLE):
    """One whole turn, in which the model said one thing and the reader was shown perhaps another."""
    return Playing(history(claims)).model(answer(said)).answered(said if shown is None else shown)
