"""Names the fault behind each failure, from the difference that the History shows.

A diagnosis explains only the failures that bear its mark, so a second defect in one scenario stays apart.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from turnspec.harness.checks.comparing import items_in
from turnspec.harness.checks.laws.own_history import expect_own_history, expect_question_sent
from turnspec.harness.checks.transcripts import as_transcript, from_lines
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history import History, Turn
from turnspec.harness.history.facts import (
    Connected,
    FaultInjected,
    ModelCalled,
    Reopened,
    Replaced,
    StreamRefused,
    TimedOut,
)
from turnspec.harness.history.requests import Requested
from turnspec.harness.outcome import Diagnosis, Failure, Outcome
from turnspec.protocol import FunctionCall, FunctionCallOutput

_BUSY = {409, 423}
_DISTINCTIVE = 3  # shorter words turn up by chance
_QUOTED = 200


class _Suspect(NamedTuple):
    name: str  # a Diagnosis, unless the promise that first meets it tells it best
    explains: Callable[[Failure], bool]


def diagnose(outcome: Outcome, history: History) -> None:
    """Gives `fault` to each violation, and to the scenario's own failure if anything explains it."""
    own = outcome.failure if outcome.status == "failed" else None
    own = None if own and own.cause == "crash" else own
    if not (own or outcome.violations):
        return
    if _is_a_false_ending_too(outcome, history):
        del outcome.violations["readable"]
    suspects = [*_in_what_the_model_was_sent(history), *_in_the_store(history)]
    if any(turn.completed and turn.calls and turn.calls[-1].how == "turned away" for turn in history.turns):
        suspects.append(_Suspect("hidden failure", lambda failure: failure.kind == "false ending"))
    departures, circumstance = [*_in_what_the_reader_was_shown(history)], _circumstance(history)
    if not (circumstance or any(turn.asked.decisions for turn in history.turns)):
        suspects += departures

    def suspected(failure: Failure, among: list[_Suspect] = suspects) -> str:
        return next((each.name for each in among if each.explains(failure)), "")

    if own:
        own.fault = _lost_decision(history) or _lasting_refusal(own, history) or suspected(own)
        own.like = suspected(own, departures)
    for law, violation in outcome.violations.items():
        named = violation.kind if violation.kind == "lasting refusal" else suspected(violation)
        violation.fault = named or f"{law}{circumstance}: {violation.wording}"
        violation.like = named or suspected(violation, departures) or f"{law}: {violation.wording}"
        if own and _show_the_same(own, violation, law):
            own.like = violation.like = own.like or own.fault or violation.like
            own.fault = violation.fault = own.fault or violation.fault


def _is_a_false_ending_too(outcome: Outcome, history: History) -> bool:
    """A backend that takes a broken stream for a whole one may finish with a part still open."""
    unread, ending = outcome.violations.get("readable"), outcome.violations.get("one-ending")
    views = (turn.view for turn in history.turns if turn.calls and turn.calls[-1].how == "broke off")
    frames = {error.frame for view in views for error in view.frame_errors[-1:]}
    return bool(unread and ending and ending.kind == "false ending" and unread.event in frames)


def _show_the_same(own: Failure, violation: Failure, law: str) -> bool:
    if own.kind == violation.kind and own.kind in {"false ending", "no ending"}:
        return True
    if violation.message in own.message or (own.seen is not None and own.seen == violation.seen):
        return True
    # A wrong ending is told by its frame. Checks of other things name the last frame for want of a better.
    return law == "one-ending" and own.seen is None and own.event is not None and own.event == violation.event


def _circumstance(history: History) -> str:
    """A law that is broken only after one of these is broken by other code than in an ordinary turn."""
    if history.has(FaultInjected):
        return ", after a fault"
    connections = Counter(each.turn for each in history.all(Connected))
    return ", after joining" if any(count > 1 for count in connections.values()) else ""


def _in_what_the_model_was_sent(history: History) -> Iterator[_Suspect]:
    for turn in history.turns:
        try:
            expect_question_sent(turn)
        except BrokenPromise as broken:
            yield _Suspect("lost question", partial(_shows, {broken.seen, _shown(turn)}))
        for call in () if turn.repeats_a_decision else turn.calls[:1] + turn.calls[1:][-1:]:
            try:
                expect_own_history(turn, call.called)
            except BrokenPromise as broken:
                if name := _name_of(broken, turn, call.called):
                    yield _Suspect(name, _marks_of(broken, turn, call.called))
            sent = as_transcript(from_lines(call.called.sent))
            if any(_is_overtaken(*pair, sent) for pair in _overlapping(turn.earlier)):
                yield _Suspect("overtaken answer", partial(_shows, {sent}))


def _is_overtaken(first: Turn, second: Turn, sent: str) -> bool:
    return 0 <= sent.find(second.asked.cue) < sent.find(_shown(first))


def _shows(texts: set[str | None], failure: Failure) -> bool:
    return failure.seen in texts


def _name_of(broken: BrokenPromise, turn: Turn, call: ModelCalled) -> Diagnosis | None:
    history, own = turn.history, broken.expected or ""
    conversation = [*turn.earlier, turn]
    if broken.kind == "misplaced" and all(
        each.asked.cue in call.text and _shown(each) in call.text for each in turn.earlier
    ):
        return "overtaken answer" if any(_overlapping(conversation)) else "changed order"
    thread = [each for each in history.turns if each.asked.thread_id == turn.asked.thread_id]
    left_out = [each for each in thread if each not in conversation]
    back = [each for each in left_out if _has_more(_words_of([each]), call.text, own)]
    # A replaced turn that had no answer shows only as its question, twice.
    if broken.kind == "doubled" and all(each.completed for each in back):
        return "doubled turn"
    if broken.kind not in {"foreign", "doubled"}:
        return None
    strangers = {*history.said_elsewhere, *_words_of(history.turns)} - _words_of(thread)
    if not back or any(line.text.strip() in strangers for line in call.sent):
        return "shared conversation"
    replaced = {each.turn: each.at for each in history.all(Replaced)}
    was_over = (0 < (each.view.ended_at or 0) < replaced.get(each.asked.turn, 0) for each in back)
    return "replaced turn" if any(was_over) else None


def _marks_of(broken: BrokenPromise, turn: Turn, call: ModelCalled) -> Callable[[Failure], bool]:
    """A failure is this call's if it shows the call, counts its results or images, or quotes its strays."""
    own = broken.expected or ""
    stray = [line.text.strip() for line in call.sent if _has_more([line.text.strip()], call.text, own)]
    stray = [text for text in stray if text not in {line.text.strip() for line in turn.history.opening.sent}]
    shown = {broken.seen, as_transcript(from_lines(call.sent))}
    made = {line.call_id for each in (*turn.earlier, turn) for line in each.asked.script}
    made |= {line.call_id for each in (*turn.earlier, turn) for line in each.calls_as_shown(each.calls)}
    results = [line.call_id for line in call.sent if line.kind == "result"]
    if len(results) > len(made.intersection(results)):
        shown.add(str(len(results)))
    else:  # then they are its own, and a check of them is about something else
        stray = [text for text in stray if text in (broken.seen or "")]

    has_stray_images = len(call.images) > sum(len(each.asked.images) for each in (*turn.earlier, turn))
    images = [image.name for each in turn.history.turns for image in each.asked.images]

    def explains(failure: Failure) -> bool:
        if failure.cause == "refused call":
            return bool(call.refusal)
        if has_stray_images and any(name in f"{failure.expected} {failure.seen}" for name in images):
            return True
        return failure.seen in shown or (failure.seen is not None and _quotes(failure, stray))

    return explains


def _in_the_store(history: History) -> Iterator[_Suspect]:
    reopened = "\n".join(each.answer for fact in history.all(Reopened)[-1:] for each in fact.exchanges)
    shown = "\n".join(map(_shown, history.turns))
    for turn in history.turns:
        answer, stored = _shown(turn), _stored(turn)
        if _has_more([answer], stored, answer) or _has_more([answer], reopened, shown):
            yield _Suspect("doubled turn", partial(_quotes, texts=[answer]))
    unstored = {each.turn for each in history.all(TimedOut) if each.waited_for == "the store"}
    for turn in history.turns:
        for first, second in _overlapping([*turn.earlier[-1:], turn]):
            answer = _shown(first)
            if _has_more([answer], _stored(second), _shown(second)):

                def explains(failure: Failure, text: str = answer) -> bool:
                    is_of_the_store = failure.kind in {"stored", "not stored", *["timeout"] * bool(unstored)}
                    return is_of_the_store or _quotes(failure, [text])

                yield _Suspect("overtaken answer", explains)


def _in_what_the_reader_was_shown(history: History) -> Iterator[_Suspect]:
    """Where a turn parts from what the model did. The laws already judge its answer and its ending."""
    for turn in history.turns:
        if not (turn.calls and (response := turn.view.so_far())):
            continue
        written = [line for call in turn.calls for line in call.called.writes]
        thoughts = [line.text.strip() for line in written if line.kind == "thinking"]
        if _has_more(thoughts, response.text, turn.scripted_answer):
            yield _Suspect("thinking in the answer", partial(_is_about, ["thinking", *thoughts]))
        calls = {item.call_id for item in items_in(response, FunctionCall)} | {*turn.asked.decisions}
        heard = calls & {line.call_id for line in turn.calls[-1].called.sent if line.kind == "result"}
        if not calls or items_in(response, FunctionCallOutput):
            continue
        if heard and turn.completed and ("tool-failures" in history.claims or not turn.asked.bad_calls):
            yield _Suspect("unshown result", _lacks_a_result)
        elif response.error and turn.model_finished and not heard:
            yield _Suspect("fatal call", lambda failure: failure.kind == "no failed result")


def _lacks_a_result(failure: Failure) -> bool:
    is_missing = failure.kind in {"no result", "no failed result"} or failure.fault == "lost decision"
    return is_missing or _is_about(["tool result"], failure)


def _is_about(texts: list[str], failure: Failure) -> bool:
    """Whether one of these is in what was seen more or less often than it should be."""
    seen = "".join([failure.seen or "", *(part.text for part in failure.request if part.at_fault)])
    return _has_more(texts, seen, failure.expected or "") or _has_more(texts, failure.expected or "", seen)


def _lost_decision(history: History) -> Diagnosis | None:
    """After a restart, the promise about restarts says best why."""
    refused = {each.turn for each in history.all(StreamRefused)}
    responses = filter(None, (turn.view.so_far() for turn in history.turns))
    settled = {item.call_id for each in responses for item in items_in(each, FunctionCallOutput)}
    waited = {each.turn for each in history.all(TimedOut)}
    for turn in () if history.has(FaultInjected) else history.turns:
        if not turn.asked.decisions or turn.repeats_a_decision:
            continue
        if turn.asked.turn in refused and not turn.calls:
            return "lost decision"
        never_run = {call for call, allowed in turn.asked.decisions.items() if allowed} - settled
        if never_run and (turn.view.ended or turn.asked.turn in waited):
            if turn.calls and never_run.isdisjoint(line.call_id for line in turn.calls[0].called.sent):
                return "asked again"
            return None if history.tool_runs() else "lost decision"
    return None


def _lasting_refusal(failure: Failure, history: History) -> Diagnosis | None:
    """Whether a question was turned away, unseen by the model, once a turn that went wrong was over."""
    troubled = [turn for turn in history.turns if turn.view.ended and not turn.completed]
    if troubled and failure.kind == "no box":  # which is how a page refuses
        return "lasting refusal"
    if failure.cause != "refused request" or not troubled or history.has(FaultInjected):
        return None
    for refusal in history.all(StreamRefused):
        turn = history.turns[refusal.turn or 0]
        if not turn.calls and any(
            each.asked.thread_id == turn.asked.thread_id for each in troubled if each is not turn
        ):
            return "lasting refusal"
    # A question that is submitted apart from its stream never becomes a turn.
    last = next((each for each in reversed(history.all(Requested)) if each.body and not each.purpose), None)
    is_later = last and last.at > history.turns[-1].asked.at and history.turns[-1].view.ended
    was_busy = last and is_later and last.reply.status in _BUSY
    return "lasting refusal" if was_busy and history.turns[-1].calls else None


def _overlapping(conversation: Iterable[Turn]) -> Iterator[tuple[Turn, Turn]]:
    return (pair for pair in pairwise(conversation) if pair[1].asked.at < (pair[0].view.ended_at or 0))


def _words_of(turns: Iterable[Turn]) -> set[str]:
    said = ((turn.asked.cue, _shown(turn), *(line.text for line in turn.asked.script)) for turn in turns)
    return {text.strip() for texts in said for text in texts}


def _shown(turn: Turn) -> str:
    return response.text.strip() if (response := turn.view.so_far()) else ""


def _stored(turn: Turn) -> str:
    return turn.stored.response.text if turn.stored else ""


def _has_more(texts: Iterable[str], seen: str, expected: str) -> bool:
    starts = (text[:_QUOTED] for text in texts if len(text) >= _DISTINCTIVE)
    return any(seen.count(start) > expected.count(start) for start in starts)


def _quotes(failure: Failure, texts: list[str]) -> bool:
    in_json = [json.dumps(text[:_QUOTED], ensure_ascii=False)[1:-1] for text in texts]
    return _has_more([*texts, *in_json], failure.seen or "", failure.expected or "")
