"""What the model is sent, and how often."""

from collections.abc import Sequence
from itertools import pairwise

from turnspec.harness._checks.comparing import expect_same
from turnspec.harness._errors import BrokenPromise
from turnspec.harness._stage import Stage
from turnspec.providers import Part, PromptPart, TextPart

Line = tuple[str, ...]  # who spoke, and what they said


def sent(stage: Stage) -> list[Part]:
    """The conversation in the latest turn's last call to the model."""
    stage.finished()
    return stage.model.last_call_for(stage.turn.script.prompt).conversation


def expect_conversation(stage: Stage, lines: list[Line]) -> None:
    """A backend with a protocol of its own may add context, around the lines or as more of them."""
    expected, seen = [(who.strip().lower(), said) for who, said in lines], _lines(sent(stage))
    if not stage.backend.offers("contract"):
        seen = [
            line
            for who, text in seen
            for line in dict.fromkeys(expected)
            if line[0] == who and line[1] in text
        ]
    expect_same("The model was not sent the conversation as it happened.", _script(expected), _script(seen))


def expect_last_turns(stage: Stage, count: int) -> None:
    *earlier, latest = stage.conversation
    lines = [
        line
        for turn in earlier[-count:]
        for line in (("reader", turn.script.prompt), ("model", turn.script.answer))
    ]
    expect_conversation(stage, [*lines, ("reader", latest.script.prompt)])


def expect_question_unchanged(stage: Stage) -> None:
    question, asked = stage.turn.script.prompt, [text for who, text in _lines(sent(stage)) if who == "reader"]
    if not any(question in text for text in asked):
        raise BrokenPromise("The model was sent another question.", expected=question, seen="\n".join(asked))


def expect_call_count(stage: Stage, times: int) -> None:
    stage.finished()
    calls = stage.model.calls_for(stage.turn.script.prompt)
    expect_same("The model was called the wrong number of times.", times, len(calls))


def expect_never_asked(stage: Stage, prompt: str) -> None:
    stage.finished()
    if stage.model.calls_for(prompt):
        raise BrokenPromise(f'The model was asked "{prompt}".')


def expect_call_closed(stage: Stage) -> None:
    call = stage.model.last_call_for(stage.turn.script.prompt)
    call.done.wait(stage.backend.patience)
    if not call.hung_up:
        raise BrokenPromise("The backend left its call to the model open, so the model goes on at its cost.")


def expect_pauses(stage: Stage, seconds: float) -> None:
    """Only a lower bound, which a slow machine cannot break."""
    stage.finished()
    calls = stage.model.calls_for(stage.turn.script.prompt)
    if len(calls) < 2:
        raise BrokenPromise("The backend never tried again.")
    if (shortest := min(later.at - earlier.at for earlier, later in pairwise(calls))) < seconds:
        raise BrokenPromise(
            "The backend tried again too soon.", expected=f"{seconds:g} s", seen=f"{shortest:.3f} s"
        )


def _lines(conversation: list[Part]) -> list[Line]:
    return [
        ("reader" if part.kind == "prompt" else "model", part.text)
        for part in conversation
        if isinstance(part, PromptPart | TextPart) and part.kind != "reasoning"
    ]


def _script(lines: Sequence[Line]) -> str:
    return "\n".join(f"{who}: {said}" for who, said in lines)
