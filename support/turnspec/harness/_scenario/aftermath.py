"""Going back to a scenario's conversations: each is reopened, asked once more, and looked for in the list.

Only what any sound backend would allow is recorded for the laws. Its one question is a turn like any other.
"""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from secrets import choice
from string import ascii_lowercase

import httpx

from turnspec.harness._scenario import ending
from turnspec.harness._scenario.beginning import begin_turn
from turnspec.harness._scenario.model import Script
from turnspec.harness._scenario.probing import await_recovery, may_be_resting, plain_turn
from turnspec.harness._scenario.scenario import SETTLE_SECONDS, LiveTurn, Scenario
from turnspec.harness._transports.traffic import for_the_suite
from turnspec.harness._waiting import until
from turnspec.harness.checks.laws.aftermath import expect_kept, last_words
from turnspec.harness.drivers.driver import defines
from turnspec.harness.drivers.openai.base import OpenAiDriver
from turnspec.harness.errors import BrokenPromise, NotChecked
from turnspec.harness.history import History
from turnspec.harness.history._turn import lines_of
from turnspec.harness.history.aftermath import AskedOnceMore, LetGo, LookedInList, ReopenedAfterwards
from turnspec.harness.history.facts import Crashed, Exchange, FaultInjected, Replaced
from turnspec.harness.history.requests import Requested
from turnspec.replay import Rejection, Reply, Say

EDITION = 3
_MOST_PLAIN_CONVERSATIONS = 4  # of a crowd. Each that went wrong is visited.
_MOST_TURNS, _MOST_CHARACTERS = 10, 20_000  # a backend may call a longer conversation full
_NEWEST_LISTED = 5  # a list may come a page at a time
_ABOUT_THE_READER = {401, 402, 403, 413, 429}  # a login, a quota or a size
_PAUSES = (0, 0.05, 0.2, 0.5)  # before asking again, as shares of the backend's patience
_SHORT_SECONDS = 0.5  # the wait for a law that is known to be broken
_QUESTION = "The suite asks once more: are you there"
_NO_IDS = "a list without ids"


def play_aftermath(scenario: Scenario) -> History:
    """Winds the scenario down, and visits each conversation that has changed since the last such visit."""
    if stopped := [turn for turn in scenario.turns if turn.record.stopped and turn.record.view.ended]:
        _await(scenario, "at-rest", lambda: _calls_are_over(scenario, stopped))
        scenario.look_for_crash()  # a round trip, by which any call that was on its way has come
    since = max((each.at for each in scenario.history.all(LetGo)), default=0)
    scenario.record(LetGo())
    ending.let_go(scenario)
    ending.glance_at_store(scenario)
    threads: dict[str, list[LiveTurn]] = {}
    for turn in scenario.turns:
        threads.setdefault(turn.run.thread_id, []).append(turn)
    due = [
        turns
        for turns in threads.values()
        if turns[-1].record.asked.at > since and not turns[-1].script.prompt.startswith(_QUESTION)
    ]
    plain = [turns for turns in due if not _went_wrong(turns)][:-_MOST_PLAIN_CONVERSATIONS]
    current, newest = scenario.current, [*threads.values()][-_NEWEST_LISTED:]
    with for_the_suite("see whether the conversation can go on"):
        for turns in due:
            if turns not in plain:
                with suppress(httpx.HTTPError, NotChecked):
                    _Visit(scenario, turns).play(is_new=turns in newest)
    scenario.current = current
    ending.wind_down(scenario)
    return scenario.history


class _Visit:
    def __init__(self, scenario: Scenario, turns: list[LiveTurn]) -> None:
        self._scenario, self._backend = scenario, scenario.backend
        self._turns, self._last = [*turns], turns[-1]
        replaced = {each.turn for each in scenario.history.all(Replaced)}
        self._line = [turn for turn in turns if turn.number not in replaced]
        # A project's own step or tool may have closed, changed or deleted the conversation, out of sight.
        is_theirs = scenario.choices.runs_own_code or any(turn.record.asked.bad_calls for turn in turns)
        self._is_ordinary = not (_went_wrong(turns) or replaced or scenario.history.has(FaultInjected))
        self._may_be_closed = is_theirs and self._is_ordinary

    def play(self, *, is_new: bool) -> None:
        if self._is_out_of_reach() or not self._await_quiet():
            return
        must_take_a_question = self._must_take_a_question()
        if not (must_take_a_question and self._is_ordinary):  # whose turns have just been read
            self._reopen()
        if must_take_a_question:
            self._ask_until_sure()
            self._await_quiet()
            self._reopen()
        if is_new and not self._is_ordinary and any(turn.record.completed for turn in self._turns):
            self._look_in_list()

    def _is_out_of_reach(self) -> bool:
        """Whether it was deleted or damaged, was never the scripted model's, or is very long."""
        records = [turn.record for turn in self._turns]
        responses = filter(None, (turn.view.so_far() for turn in records))
        size = sum(len(line.text) for response in responses for line in lines_of(response))
        size += sum(len(turn.asked.prompt or "") + len(turn.scripted_answer) for turn in records)
        return (
            self._last.record.given_up
            or self._scenario.history.has(Crashed)
            or not any(turn.calls for turn in records)
            or len(records) > _MOST_TURNS
            or size > _MOST_CHARACTERS
        )

    def _await_quiet(self) -> bool:
        """A turn that is still being answered may rightly keep the next one out."""
        for turn in self._line:
            if turn.record.view.ended:
                if not self._scenario.offers("queue"):  # it may be saved after its last frame
                    turn.reader.wait(lambda: False, SETTLE_SECONDS)
            elif turn.reader.connected:
                return False
        unseen = [turn for turn in self._line if not turn.record.view.ended]
        return until(lambda: _calls_are_over(self._scenario, unseen), SETTLE_SECONDS)

    def _must_take_a_question(self) -> bool:
        scenario, last = self._scenario, self._last.record
        written = [line for call in last.calls for line in call.called.writes]
        answers = [call.answer for call in scenario.provider.calls]
        is_the_client = isinstance(self._backend.driver(), OpenAiDriver)
        return (
            scenario.offers("history")
            and not (
                # It waits for a decision, or for the result of the caller's tool.
                any(
                    line.name in {last.asked.approval_tool, *last.asked.caller_tools} - {""}
                    for line in written
                )
                # The provider has objected to its length, to an image or to its subject.
                or any(
                    isinstance(each, Rejection) and each.status == 400 and each.message for each in answers
                )
                or any(call.how == "declined" for turn in self._line for call in turn.record.calls)
                # Two tabs have asked at once, so there is no telling what its history should be.
                or last.asked.follows != tuple(turn.number for turn in self._line[:-1])
                # On OpenAI's own API, the history is the suite's to get right.
                or (is_the_client and not all(last_words(turn.record) for turn in self._line))
            )
        )

    def _ask_until_sure(self) -> None:
        """A refusal counts only if it lasts, and if a new conversation is answered meanwhile."""
        scenario = self._scenario
        for turn in self._turns:
            if turn.record.view.ended and not turn.record.stopped:  # whose late calls must still be known
                scenario.provider.forget(turn.script.prompt)
        asked = self._ask()
        known = scenario.backend.known_faults  # only the law's first violation is waited out in full
        for pause in _PAUSES[1:2] if "answers-again" in known else _PAUSES:
            if not self._was_refused(asked):
                break
            answers_others = await_recovery if may_be_resting(scenario) else plain_turn
            if self._may_be_closed or not answers_others(scenario) or scenario.look_for_crash():
                return
            threading.Event().wait(pause * scenario.backend.grace)
            asked = self._ask()
        if self._was_refused(asked):
            known.add("answers-again")
        if asked:
            scenario.record(asked)

    def _was_refused(self, asked: AskedOnceMore | None) -> bool:
        return asked is not None and (
            asked.answer is None or not self._scenario.turns[asked.answer].record.calls
        )

    def _ask(self) -> AskedOnceMore | None:
        """None if the backend, or the provider, has a reason of its own not to answer."""
        scenario, last, turn, refusal, began = self._scenario, self._last, None, "", time.monotonic()
        mark = "".join(choice(ascii_lowercase) for _ in range(6))  # no digits, which a backend may mask
        script = Script(f"{_QUESTION}, {mark}?", [Reply((Say("Still with you."),))])
        scenario.provider.script(script.prompt, script.calls)
        settings = {name: getattr(last.run.request, name) for name in ("model", "provider_id", "tools")}
        try:
            turn = begin_turn(scenario, script, self._line, attachments=[], **settings)
            self._line.append(turn)
            self._turns.append(turn)
            turn.reader.finish()
        except BrokenPromise as refused:
            refusal = refused.message
        statuses = {each.reply.status for each in scenario.history.all(Requested) if each.at >= began}
        calls = turn.record.calls if turn else []
        has_no_room = any(call.how == "turned away" and not call.called.refusal for call in calls)
        if has_no_room or (statuses & _ABOUT_THE_READER and not (calls or may_be_resting(scenario))):
            return None
        return AskedOnceMore(turn=last.number, answer=turn.number if turn else None, refusal=refusal)

    def _reopen(self) -> None:
        scenario, records = self._scenario, [turn.record for turn in self._turns]
        if self._may_be_closed or not (scenario.offers("store") and any(map(last_words, records))):
            return
        reads: list[ReopenedAfterwards] = []

        def is_kept() -> bool:
            with suppress(BrokenPromise):
                reads[:] = [ReopenedAfterwards(turn=self._last.number, exchanges=self._exchanges())]
                expect_kept(records, reads[0])
                return True
            return not reads

        _await(scenario, "kept", is_kept)
        scenario.record(*reads)

    def _exchanges(self) -> tuple[Exchange, ...]:
        driver = self._backend.driver()
        if defines(driver, "reopen"):
            return tuple(driver.reopen(self._last.run))
        stored = (driver.stored(turn.run) for turn in self._turns if last_words(turn.record))
        return tuple(Exchange("", each.text) for each in stored if each)

    def _look_in_list(self) -> None:
        scenario, backend = self._scenario, self._backend
        if not scenario.offers("list") or _NO_IDS in backend.known_faults:
            return

        def shows(turn: LiveTurn) -> bool:
            driver, thread_id = backend.driver(), turn.run.thread_id
            return str(driver.conversation_ids.get(thread_id, thread_id)) in driver.listed()

        with suppress(BrokenPromise):
            if not (is_listed := shows(self._last)):
                if not (other := plain_turn(scenario)):
                    return
                if not until(lambda: shows(other), SETTLE_SECONDS):
                    backend.known_faults.add(_NO_IDS)
                    return
                is_listed = _await(scenario, "listed", lambda: shows(self._last))
            scenario.record(LookedInList(turn=self._last.number, is_listed=is_listed))


def _went_wrong(turns: list[LiveTurn]) -> bool:
    return not all(turn.record.completed for turn in turns)


def _calls_are_over(scenario: Scenario, turns: list[LiveTurn]) -> bool:
    records = scenario.history.turns
    return all(call.ended for turn in turns for call in records[turn.number].calls)


def _seconds_for(scenario: Scenario, law: str) -> float:
    return _SHORT_SECONDS if law in scenario.backend.known_faults else scenario.backend.patience


def _await(scenario: Scenario, law: str, condition: Callable[[], object]) -> bool:
    """Only the first violation of a law is waited out in full, or a run with one would take an hour."""
    if not (is_met := bool(until(condition, _seconds_for(scenario, law), 0.1))):
        scenario.backend.known_faults.add(law)
    return is_met
