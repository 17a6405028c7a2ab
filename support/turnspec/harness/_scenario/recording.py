"""The scripted provider's records of its calls, written down as facts."""

from collections.abc import Callable, Container, Iterable, Iterator
from itertools import count, filterfalse, groupby
from typing import Any

from turnspec.common.via import leads_the_way
from turnspec.harness.history import History
from turnspec.harness.history.facts import KeyUsed, Line, ModelCalled, ModelEnded, Picture
from turnspec.providers import CallPart, ImagePart, Part, PromptPart, ResultPart, TextPart
from turnspec.replay import CallTool, ReceivedCall, Reply, Say, ScriptedProvider, Think

_STOPS = {"stop": "finished", "length": "cut short", "refusal": "declined", "content_filter": "declined"}


class CallRecorder:
    """Copies the provider's calls into the History.

    The provider fills in its records on a thread of its own, so each is copied only once it is ready.
    """

    def __init__(
        self,
        provider: ScriptedProvider,
        history: History,
        turn_of: Callable[[ReceivedCall], int | None],
        unrecorded: Container[str | None],
    ) -> None:
        self._provider, self._history, self._turn_of = provider, history, turn_of
        self._unrecorded, self._numbers, self._copied = unrecorded, count(), [0, 0]
        self._open: list[tuple[ReceivedCall, ModelCalled]] = []
        self._keys: set[str] = set()

    def catch_up(self) -> None:
        provider = self._provider
        for kind, calls in enumerate((provider.embeddings, provider.calls)):
            for call in calls[self._copied[kind] :]:
                if not (call.answer or call.done.is_set()):
                    break
                self._copied[kind] += 1
                if call.question not in self._unrecorded:
                    called = _called(call, next(self._numbers), self._turn_of(call), provider.helpers)
                    self._history.add(called)
                    self._open.append((call, called))
        for call, called in [pair for pair in self._open if pair[0].done.is_set()]:
            self._open.remove((call, called))
            self._history.add(_ended(call, called))
        for key in {*self._provider.keys} - self._keys:
            self._keys.add(key)
            self._history.add(KeyUsed(key=key))


def lines_written(parts: Iterable[Say | Think | CallTool]) -> Iterator[Line]:
    for part in parts:
        if isinstance(part, CallTool):
            yield Line("call", part.arguments, part.call_id or "", part.name)
        else:
            yield Line("answer" if isinstance(part, Say) else "thinking", part.text)


def lines_sent(conversation: Iterable[Part]) -> Iterator[Line]:
    for part in filterfalse(leads_the_way, conversation):
        if isinstance(part, PromptPart):
            yield Line("question", part.text)
        elif isinstance(part, TextPart):
            yield Line("answer" if part.kind == "message" else "thinking", part.text)
        elif isinstance(part, CallPart):
            yield Line("call", part.arguments, part.call_id, part.name)
        elif isinstance(part, ResultPart):
            yield Line("result", part.output, part.call_id)


def _images_sent(conversation: Iterable[Part]) -> Iterator[Picture]:
    for _, run in groupby(conversation, key=lambda part: isinstance(part, PromptPart | ImagePart)):
        parts = list(run)
        words = "\n".join(part.text for part in parts if isinstance(part, PromptPart))
        yield from (
            Picture(part.media_type, part.data, words) for part in parts if isinstance(part, ImagePart)
        )


def _called(call: ReceivedCall, number: int, turn: int | None, helpers: Container[str | None]) -> ModelCalled:
    reply = call.answer if isinstance(call.answer, Reply) else Reply(usage=(0, 0))
    return ModelCalled(
        at=call.at,
        turn=None if call.side_call or call.role == "via" else turn,
        call=number,
        api=call.api,
        model=call.model,
        instructions=call.instructions or "",
        sent=tuple(lines_sent(call.conversation)),
        images=tuple(_images_sent(call.conversation)),
        body=call.body,
        refusal=call.refusal,
        refusal_kind=call.refusal_kind,
        refused_at=call.refused_at,
        writes=tuple(lines_written(reply.parts)),
        usage=reply.usage,
        tools=tuple(call.tool_names),
        about=turn,
        names=tuple(filter(None, (call.name, call.role))),
        is_helper=call.side_call and (call.steered or call.name in helpers or call.role == "embedding"),
        steered=call.steered,
        rule=call.rule,
        like_the_answer=call.like_the_answer,
    )


def _ended(call: ReceivedCall, called: ModelCalled) -> ModelEnded:
    how: Any = "turned away"
    if isinstance(call.answer, Reply):
        how = "broke off" if call.answer.fault else "abandoned" if call.hung_up else _STOPS[call.answer.stop]
    return ModelEnded(
        at=call.ended_at or call.at,
        turn=called.turn,
        about=called.about,
        call=called.call,
        how=how,
        hung_up=call.hung_up,
        thinking_hidden=call.thinking_hidden,
        outcome=call.outcome,
    )
