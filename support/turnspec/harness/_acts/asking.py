"""Asking questions."""

from typing import Any

from turnspec.harness._acts.scenario_tools import await_tool
from turnspec.harness._checks.comparing import expect_same
from turnspec.harness._errors import BrokenPromise
from turnspec.harness._model import Script, numbered_text
from turnspec.harness._stage import Stage, Turn
from turnspec.protocol import FunctionCall, ToolOutput, ToolSpec
from turnspec.replay import Say


def ask(stage: Stage, prompt: str, *, pause: str | None = None, wait: bool = True) -> Turn:
    """The reader's next turn. With `pause`, the model stops after those words, once the reader has them."""
    turn = _follow_up(stage, stage.model.script(prompt, [pause] if pause else []), wait=wait)
    if pause:
        turn.reader.see(pause)
    return turn


def someone_else_asks(stage: Stage, prompt: str, *, pause: str | None = None) -> None:
    turn = stage.begin(stage.model.script(prompt, [pause] if pause else []))
    if pause:
        turn.reader.see(pause)


def answer_a_bystander(stage: Stage) -> None:
    """A whole turn elsewhere, by whose end any earlier question that was free to start has started."""
    stage.model.will(Say("Noon."))
    heard = stage.finished(stage.begin(stage.model.script("What time is it?"))).text
    expect_same("The answer is not what the model said.", "Noon.", heard)
    stage.turns.insert(-1, stage.turns.pop())  # later steps are still about the reader's turn


def ask_and_hear(stage: Stage, prompt: str, answer: str) -> None:
    stage.model.will(Say(answer, delta_size=_delta_size(answer)))
    heard = stage.finished(ask(stage, prompt)).text
    expect_same("The answer is not what the model said.", answer, heard)


def carry_on(stage: Stage) -> None:
    stage.model.will(Say("Gladly."))
    ask(stage, "Go on.")


def ask_word_by_word(stage: Stage, prompt: str, *, dropping: bool = False) -> None:
    turn = _follow_up(stage, stage.model.script(prompt, every_word=True))
    for hold in turn.script.holds:
        turn.reader.see(hold.after)
        if dropping:
            turn.reader.join()
        stage.provider.release(hold)
    stage.finished(turn)


def ask_until_the_tool_runs(stage: Stage, prompt: str) -> None:
    ask(stage, prompt)
    await_tool(stage, "started")


def crowd_asks(stage: Stage, people: int) -> None:
    for number in range(1, people + 1):
        stage.model.will(Say(f"Ticket {number} is yours, and seat {number} goes with it"))
        stage.begin(stage.model.script(f"I am number {number}. Which is mine?", [f"Ticket {number} is"]))
    for turn in stage.turns[-people:]:
        turn.reader.see(turn.script.holds[0].after)


def fill_conversation(stage: Stage, turns: int, size: int) -> None:
    for number in range(1, turns + 1):
        ask_and_hear(stage, f"Write part {number}.", numbered_text(size, f"part{number}"))


def offer_tool(stage: Stage, name: str) -> None:
    stage.need("caller-tools")
    parameters = {"type": "object", "properties": {"command": {"type": "string"}}}
    stage.caller_tools.append(ToolSpec(name=name, description="Run by the caller.", parameters=parameters))


def send_tool_result(stage: Stage, output: str) -> None:
    calls = [item for item in stage.finished().output_items if isinstance(item, FunctionCall)]
    if not calls:
        raise BrokenPromise("The caller was never handed the model's tool call.")
    outputs = [ToolOutput(call_id=calls[-1].call_id, output=output)]
    _follow_up(stage, stage.model.script(stage.turn.script.prompt), prompt=None, tool_outputs=outputs)


def press_stop(stage: Stage) -> None:
    stage.need("cancel")
    stage.timeline.note("reader", "fault", "presses stop")
    stage.turn.stopped = True
    stage.backend.driver().cancel(stage.turn.run)


def model_finishes(stage: Stage) -> None:
    for turn in stage.turns:
        stage.model.release(turn.script)


def _follow_up(stage: Stage, script: Script, *, wait: bool = True, **fields: Any) -> Turn:
    for earlier in stage.conversation if wait else ():
        if not earlier.given_up:
            stage.finished(earlier)
            # A backend may save a turn just after its last frame, and closes the stream once it has.
            if not stage.backend.offers("queue"):
                earlier.reader.wait(lambda: False, stage.backend.patience)
    stage.conversation.append(stage.begin(script, stage.conversation, **fields))
    return stage.turn


def _delta_size(text: str) -> int | None:
    return 2000 if len(text) > 10_000 else None
