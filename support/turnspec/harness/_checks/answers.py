"""The turn as its reader ends up with it."""

from collections.abc import Iterator

from turnspec.harness._checks.comparing import expect_mention, expect_same
from turnspec.harness._errors import BrokenPromise, CannotTell
from turnspec.harness._stage import Stage, Turn
from turnspec.protocol import Message, OutputItem, Reasoning, Response, Usage
from turnspec.providers._models import api_id

_STATUSES = {"completed": "completed", "error": "an error", "aborted": "stopped"}
_ITEMS = {
    "message": "answer",
    "reasoning": "thinking",
    "function_call": "tool call",
    "function_call_output": "tool result",
    "cancelled": "cancellation",
}


def produced(response: Response) -> list[OutputItem]:
    """Leaves out the prompt, which the earlier generation echoes as a message."""
    return [item for item in response.output_items if item.origin != "user"]


def expect_status(stage: Stage, status: str) -> Response:
    response = stage.finished()
    if response.status != status:
        seen = _STATUSES.get(response.status, response.status)
        why = f" The error was: {response.error.message}" if response.error else ""
        raise BrokenPromise(
            f"The turn should have been marked as {_STATUSES[status]}, but was marked as {seen}.{why}",
            event=_ending(stage.turn),
        )
    return response


def expect_error(stage: Stage, words: str) -> None:
    error = expect_status(stage, "error").error
    expect_mention("The turn's error", words, error.message if error else "")


def expect_shape(stage: Stage, kinds: str) -> None:
    expected = ", ".join(kind.strip().lower() for kind in kinds.split(","))
    seen = ", ".join(_ITEMS.get(item.type, item.type) for item in produced(stage.finished()))
    expect_same("The turn holds other things, or holds them in another order.", expected, seen)


def expect_answer(stage: Stage, text: str, turn: Turn | None = None) -> None:
    turn = turn or stage.turn
    response = stage.finished(turn)
    if response.text != text:
        why = f" The turn ended in an error: {response.error.message}" if response.error else ""
        raise BrokenPromise(
            f"The reader's answer is not what the model said.{why}",
            expected=text,
            seen=response.text,
            event=_first_to_stray(turn, text) or _first_to_contradict(turn, response) or _ending(turn),
        )


def expect_answer_to(stage: Stage, prompt: str, text: str) -> None:
    turn = next((turn for turn in reversed(stage.turns) if turn.script.prompt == prompt), None)
    if turn is None:
        raise CannotTell(f'Nobody has asked "{prompt}" in this scenario.')
    expect_answer(stage, text, turn)


def expect_scripted_answers(stage: Stage) -> None:
    for turn in stage.turns:
        expect_answer(stage, turn.script.answer, turn)


def expect_beginning(stage: Stage) -> None:
    written, text = stage.turn.script.answer, stage.finished().text
    if not text or not written.startswith(text):
        raise BrokenPromise("The answer is not the beginning of the model's.", expected=written, seen=text)


def expect_thinking(stage: Stage, text: str) -> None:
    stage.need("reasoning")
    seen = "".join(item.content for item in stage.finished().output_items if isinstance(item, Reasoning))
    expect_same("The thinking shown is not what the model thought.", text, seen)


def expect_credit(stage: Stage, model: str, provider: str) -> None:
    stage.need("model-choice")
    response = stage.finished()
    asked = stage.model.last_call_for(stage.turn.script.prompt).model
    expect_same("Another model was asked than the reader chose.", api_id(model), api_id(asked))
    stage.need("contract")  # other protocols do not say which model answered
    seen = f"{response.model_id} from {response.provider_id}"
    expect_same("The answer is credited to the wrong model.", f"{model} from {provider}", seen)


def expect_usage(stage: Stage, prompt: int, completion: int, total: int) -> None:
    stage.need("usage")
    usage = stage.finished().usage or Usage()
    counts = "{} prompt and {} completion tokens, {} in all".format
    seen = counts(usage.prompt_tokens, usage.completion_tokens, usage.total_tokens)
    expect_same("The turn's token counts are wrong.", counts(prompt, completion, total), seen)


def expect_finish_reason(stage: Stage, reason: str) -> None:
    stage.need("finish-reasons")
    seen = stage.finished().finish_reason
    if (reason, seen) == ("refusal", "content_filter") and not stage.backend.offers("contract"):
        return  # other protocols have one word for both
    expect_same("The turn gives the wrong reason for finishing.", reason, seen)


def expect_deltas_add_up(stage: Stage) -> None:
    for turn in stage.turns:
        for item, streamed in _contradictions(turn, stage.finished(turn)):
            raise BrokenPromise(
                "The streamed words do not add up to the final text.",
                expected=item.content,
                seen=streamed,
                event=turn.reader.reading.closings.get(item.id),
            )


def expect_own_ids(stage: Stage) -> None:
    stage.need("contract")  # on other protocols, the suite makes the ids up itself
    ids = [stage.finished(turn).id for turn in stage.turns]
    if len(set(ids)) < len(ids):
        raise BrokenPromise("Two turns have the same id.", seen=", ".join(ids))


def _ending(turn: Turn) -> str | None:
    return next((arrival.frame.data for arrival in reversed(turn.reader.arrivals)), None)


def _first_to_stray(turn: Turn, text: str) -> str | None:
    at = 0
    for piece in turn.reader.reading.pieces:
        if piece.kind == "message":
            if not text.startswith(piece.text, at):
                return piece.frame
            at += len(piece.text)
    return None


def _first_to_contradict(turn: Turn, response: Response) -> str | None:
    closings = turn.reader.reading.closings
    return next((closings.get(item.id) for item, _ in _contradictions(turn, response)), None)


def _contradictions(turn: Turn, response: Response) -> Iterator[tuple[Message | Reasoning, str]]:
    """Each item whose final text is not what was streamed, with what was."""
    for item in produced(response):
        if isinstance(item, Message | Reasoning):
            streamed = "".join(turn.reader.reading.streamed.get(item.id, ()))
            if streamed != item.content:
                yield item, streamed
