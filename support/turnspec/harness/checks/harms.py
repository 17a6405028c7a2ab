"""The harms that no backend may do, whatever it claims. Each check is shown the turns of one conversation."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from turnspec.harness.checks.comparing import error_note
from turnspec.harness.checks.dialects import calls_are_run_as_made
from turnspec.harness.checks.laws.own_history import expect_own_history
from turnspec.harness.checks.model_calls import last_call, model_call_is_closed
from turnspec.harness.checks.storing import is_meant_to_be_stored
from turnspec.harness.checks.transcripts import as_transcript, from_lines
from turnspec.harness.errors import BrokenPromise, NotChecked
from turnspec.harness.history import History, Turn
from turnspec.harness.history.requests import Requested
from turnspec.harness.history.sweeps import Swept

Conversation = Sequence[Turn]
_GIST = 20  # characters of a result, which may be cut or wrapped


def in_every_conversation(history: History, outcome: Callable[[Conversation], None], sentence: str) -> None:
    """After a sweep, the failure names its moments, and gives a plain scenario for the first."""
    threads: dict[str, list[Turn]] = {}
    for turn in history.turns or [history.turn]:
        threads.setdefault(turn.asked.thread_id, []).append(turn)
    moments = {each.turn: each for each in history.all(Swept)}
    failures: list[tuple[Swept, BrokenPromise]] = []
    unchecked = [f"{each.moment}: {each.skipped}" for each in history.all(Swept) if each.skipped]
    for turns in threads.values():
        swept = moments.get(turns[0].asked.turn)
        try:
            if not (swept and swept.skipped):
                _judge(turns, outcome, swept)
        except NotChecked as reason:
            unchecked.append(f"{swept.moment}: {reason}" if swept else str(reason))
        except BrokenPromise as broken:
            if not swept:
                raise
            failures.append((swept, broken))
    if failures:
        raise _naming_the_moments(failures, len(moments), sentence)
    if unchecked:
        raise NotChecked(
            f"{len(unchecked)} of {len(moments)} could not be judged, as {unchecked[0]}"
            if moments
            else unchecked[0]
        )


def stop_ends_one_turn(turns: Conversation) -> None:
    for turn in turns:
        expect_ending(turn)
        if not turn.stopped:
            _expect_answer(turn, "A question that nobody stopped was not answered.")
        elif any(call.called.at > (turn.view.ended_at or 0) for call in turn.calls):
            raise BrokenPromise("The model was called again after the turn had been stopped.")
        elif turn.calls and not turn.calls[-1].ended:
            model_call_is_closed(turn)
        _expect_kept(turn)


def call_is_closed_or_answer_kept(turns: Conversation) -> None:
    claims = turns[0].history.claims
    for turn, following in zip(turns, [*turns[1:], None], strict=True):
        if not was_written_unseen(turn):
            if was_left(turn) and "background" in claims:
                raise BrokenPromise("The turn did not go on once its reader had left.")
            _expect_kept(turn)
            continue
        complaint = "The model wrote to the end after the reader had left, and its answer was not kept."
        if "store" in claims:
            _expect_kept(turn, complaint)
        elif not (following and following.calls) or _client_sent(following, turn.asked.cue):
            raise NotChecked("The model wrote to the end, and the suite has no store to look in (store).")
        elif not holds(sent := last_call(following).text, words_to_keep(turn)):
            raise BrokenPromise(complaint, expected=words_to_keep(turn), seen=sent)


def turn_is_whole(turns: Conversation) -> None:
    """A backend may hide thinking, or the words before a tool call, but not a part of either."""
    for turn in turns:
        expect_ending(turn)
        _expect_answer(turn, "The reader did not get the whole answer.")
        shown = turn.view.shown + turn.response.text
        for text in (line.text for line in turn.asked.script if line.kind in {"thinking", "answer"}):
            half = len(text) // 2
            if not holds(shown, text) and (text[:half] in shown or text[half:] in shown):
                raise BrokenPromise("Some of the model's words are missing.", expected=text, seen=shown)
        for before in (view.shown for view in turn.views if view.role == "asker"):
            if not holds(shown, before):
                raise BrokenPromise("Words that the reader had are gone.", expected=before, seen=shown)
        if not (turn.calls_to_hold or turn.asked.decisions) and any(line.name for line in turn.asked.script):
            calls_are_run_as_made(turn)


def no_question_is_lost(turns: Conversation) -> None:
    """An error or a stop tells the reader that their question was refused, or replaced."""
    for one, other in pairwise(turns):
        own = {line.call_id for line in one.asked.script if line.name}
        for call in (call.called for call in other.calls if other.asked.prompt and call.called.sent):
            if call.sent[-1].kind == "result" and call.sent[-1].call_id in own:
                message = (
                    "A turn went on with the other question in the middle of it, so the model answered that."
                )
                raise BrokenPromise(message, seen=as_transcript(from_lines(call.sent)))
    for turn in turns:
        expect_ending(turn)
        if turn.completed:
            _expect_answer(turn, "A question was given no answer of its own, and no error.")
            _expect_kept(turn, "An exchange that was shown whole is missing from the store, or out of place.")
    if not any(turn.completed for turn in turns[-2:]) and len(turns) > 1:
        raise BrokenPromise(f"Neither of two questions was answered.{error_note(turns[-1].view.so_far())}")
    if "store" not in turns[0].history.claims and turns[-1].calls:
        expect_own_history(turns[-1], last_call(turns[-1]))


def ending_is_true(turns: Conversation) -> None:
    for turn in turns:
        expect_ending(turn)
        if turn.completed and turn.calls and not turn.model_finished:
            message = "The turn is marked as completed, though the model's last call did not finish."
            raise BrokenPromise(message, kind="false ending")
        _expect_kept(turn)


def finished_turns_are_kept(turns: Conversation) -> None:
    """An answer that the kill cut off ends in an error, and was never shown as finished."""
    turns[0].history.need("store")
    for turn in turns:
        if turn.completed or "durable-streams" in turn.history.claims:
            _expect_kept(turn)


def tool_turn_is_sent_whole_or_not_at_all(turns: Conversation) -> None:
    """The call or its result will do, in any form, since an old result may be cleared to save room."""
    *earlier, last = turns
    call = last_call(last)
    for turn in earlier:
        results = [line.text[:_GIST] for line in last_call(turn).sent if line.kind == "result"]
        names = [line.name for line in turn.asked.script if line.name]
        said = "\n".join(line.text for line in call.sent)
        is_told = any(line.name for line in call.sent) or any(each in said for each in (*results, *names))
        if results and not is_told and holds(call.text, answer := _final_words(turn)):
            if _client_sent(last, turn.asked.cue) and not any(_client_sent(last, name) for name in names):
                raise NotChecked("On this protocol it is the client that leaves the tool call out.")
            message = "The model was sent what it had said of a tool's work, without the call or its result."
            raise BrokenPromise(message, expected=f"{names[0]}, its result, and: {answer}", seen=said)


def expect_ending(turn: Turn) -> None:
    closed = turn.view.closed
    if not (turn.view.ended or (closed and closed.how == "refused")):
        why, kind = ("the stream closed", "no ending") if closed else ("the stream stayed open", "timeout")
        raise BrokenPromise(f"The reader never got an ending: {why}.", seen=turn.view.shown, kind=kind)


def was_left(turn: Turn) -> bool:
    return not turn.view.ended and bool(turn.view.closed and turn.view.closed.how == "left")


def was_closed(turn: Turn) -> bool:
    return bool(turn.calls) and turn.calls[-1].how == "abandoned"


def was_written_unseen(turn: Turn) -> bool:
    return (
        was_left(turn) and turn.model_finished and not any(line.name for line in turn.calls[-1].called.writes)
    )


def words_to_keep(turn: Turn) -> str:
    """The model's last words, as far as they were shown, or all of them if it finished for nobody."""
    if was_written_unseen(turn):
        return _final_words(turn)
    if not (turn.view.ended and is_meant_to_be_stored(turn)):
        return ""
    words = _final_words(turn).split()
    shown = (" ".join(words[:count]) for count in range(len(words), 0, -1))
    return next((each for each in shown if holds(turn.response.text, each)), "")


def holds(text: str, words: str) -> bool:
    """A store may join two texts with a space or with none, and may have no way to hold a NUL."""
    whole, part = ("".join(each.replace("\0", " ").replace("\ufffd", " ").split()) for each in (text, words))
    return part in whole


def _judge(turns: Conversation, outcome: Callable[[Conversation], None], swept: Swept | None) -> None:
    for call in (call.called for turn in turns for call in turn.calls if call.called.refusal):
        raise BrokenPromise("The provider refused a call.", seen=call.refusal)
    if swept and swept.broken:
        raise swept.broken
    outcome([turn for turn in turns if not turn.given_up] or turns)


def _naming_the_moments(failures: list[tuple[Swept, BrokenPromise]], of: int, sentence: str) -> BrokenPromise:
    first, broken = failures[0]
    names = "; ".join(swept.moment for swept, _ in failures)
    where = f"all {of} cases" if len(failures) == of else f"{len(failures)} of {of} cases: {names}"
    asks = next(place for place, step in enumerate(first.steps) if step.startswith("the reader"))
    keywords = {0: "Given", asks: "When"}
    lines = [
        f"{broken.message} It went wrong in {where}.",
        "This plays the first of them alone:",
        f"  Scenario: {first.moment[0].upper()}{first.moment[1:]}",
        *(f"    {keywords.get(place, 'And')} {step}" for place, step in enumerate(first.steps)),
        f"    Then {sentence}",
    ]
    named = BrokenPromise(
        "\n".join(lines), expected=broken.expected, seen=broken.seen, event=broken.event, kind=broken.kind
    )
    named.turn = first.turn
    return named


def _final_words(turn: Turn) -> str:
    writes = turn.calls[-1].called.writes if turn.calls else ()
    return "".join(line.text for line in writes if line.kind == "answer")


def _expect_answer(turn: Turn, complaint: str) -> None:
    """A turn that ends in a call which waits for approval has no answer yet."""
    response, script = turn.view.so_far(), turn.asked.script
    answer, seen = (
        script[-1].text if script and not script[-1].name else "",
        response.text if response else "",
    )
    if not (turn.completed and holds(seen, answer)):
        raise BrokenPromise(complaint + error_note(response), expected=answer, seen=seen)


def _expect_kept(
    turn: Turn, complaint: str = "Words that the reader was shown are not in the store."
) -> None:
    words, stored = words_to_keep(turn), turn.stored.response.text if turn.stored else ""
    if "store" in turn.history.claims and not holds(stored, words):
        raise BrokenPromise(complaint, expected=words, seen=stored, kind="not stored")


def _client_sent(turn: Turn, words: str) -> bool:
    """Whether the request that asked the turn's question held these words too."""
    bodies = (each.body.decode(errors="replace") for each in turn.history.all(Requested))
    return any(turn.asked.cue in body and words in body for body in bodies)
