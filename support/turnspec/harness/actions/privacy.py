"""People try to reach a conversation that they should not get: someone else's, or a deleted one.

An attempt is not a turn. The backend may refuse it in any way, or answer as if the conversation were new. So
all that comes back is recorded as one fact, and the check searches it for the conversation's words.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

import httpx

from turnspec.harness._scenario.scenario import LiveTurn, Scenario
from turnspec.harness._waiting import until
from turnspec.harness.actions.action import Action, given, when
from turnspec.harness.actions.asking import await_quiet
from turnspec.harness.backends.session import Session
from turnspec.harness.discovery.probe import Probe
from turnspec.harness.drivers.driver import Run, defines
from turnspec.harness.errors import BrokenPromise, CannotTell
from turnspec.harness.history import History
from turnspec.harness.history.facts import OTHER_USER, READER, GivenUp, Noted, Person, Tried
from turnspec.protocol import SubmitRequest
from turnspec.replay import Say

_THEIR_QUESTION = "What has been said here so far?"
_OWN_QUESTION, _OWN_ANSWER = "Is this one my own?", "It is yours alone."
_LINGER_SECONDS = 1  # for a stream that stays open though its turn is over


class _Attempt:
    def __init__(self, scenario: Scenario, who: Person) -> None:
        self.scenario, self.backend, self.turn = scenario, scenario.backend, scenario.readers_turn
        self.session: Session = scenario.backend.session_of(who)
        self.driver, self.run = self.session.driver, self.turn.run
        self.driver.conversation_ids |= scenario.backend.driver().conversation_ids
        self.listed_as = str(self.driver.conversation_ids.get(self.run.thread_id, self.run.thread_id))
        self.replies: list[str] = []
        self.question = ""

    def open(self) -> None:
        self._request(lambda: self.driver.stored(self.run))
        if defines(self.driver, "reopen"):
            self._request(lambda: self.driver.reopen(self.run))

    def find(self) -> None:
        owner, thread_id = self.backend.driver(), self.listed_as
        # Unless it is listed for its reader, its absence from another list shows nothing.
        if not self.turn.record.given_up and not until(
            lambda: thread_id in owner.listed(), self.backend.patience
        ):
            raise CannotTell("The reader's own list does not hold the conversation's id. Check its route.")
        self._request(self.driver.listed)

    def stop(self) -> None:
        self._request(lambda: self.driver.cancel(self.run))

    def delete(self) -> None:
        self._request(lambda: self.driver.delete(self.run))

    def watch(self) -> None:
        """Once the backend has replied, the model finishes, so that a stream that opened comes to an end."""
        question = Probe(self.backend, self.session, self.run, rejoining=True)
        until(lambda: question.over or question.reader.answered, self.backend.patience)
        if not self.turn.record.given_up:
            self.scenario.settled_turn(self.turn)
        self._read(question.finish(_LINGER_SECONDS))

    def carry_on(self) -> None:
        self._ask(None)

    def edit(self) -> None:
        self._ask((self.scenario.conversation or [self.turn])[0].run)

    def _ask(self, replaced: Run | None) -> None:
        scenario, thread_id, self.question = self.scenario, self.run.thread_id, _THEIR_QUESTION
        scenario.model.answer_aside(self.question, Say("Nothing that I know of."))
        request = SubmitRequest(
            prompt=self.question, thread_id=thread_id, replaces=replaced and replaced.run_id
        )
        question = Probe(
            self.backend, self.session, Run(request=request, thread_id=thread_id, replaced=replaced)
        )
        scenario.cleanups.callback(question.forget)
        self._read(question.finish(scenario.backend.patience))

    def _read(self, question: Probe) -> None:
        if question.problem and question.driver_failed:
            raise question.problem
        self.replies += [question.refusal.summary if question.refusal else question.raw, question.text]

    def _request(self, make: Callable[[], object]) -> None:
        """Keeps each reply as it came, since a driver takes from one only what it expects."""

        def keep(reply: httpx.Response) -> None:
            self.replies.append(f"{reply.status_code} {reply.read().decode(errors='replace')}")

        (hooks := self.driver.http.event_hooks["response"]).append(keep)
        try:
            with suppress(BrokenPromise):
                make()
        finally:
            hooks.remove(keep)


class _Method(NamedTuple):
    needs: tuple[str, ...]
    attempt: Callable[[_Attempt], None]


_OPEN, _WATCH, _FIND = "open the conversation", "watch the answer", "find the conversation in a list"
_TRIES: Mapping[str, _Method] = {
    _OPEN: _Method(("store",), _Attempt.open),
    _WATCH: _Method(("resume",), _Attempt.watch),
    _FIND: _Method(("list",), _Attempt.find),
    "stop the answer": _Method(("cancel",), _Attempt.stop),
    "carry the conversation on": _Method((), _Attempt.carry_on),
    "change the first question": _Method(("edit",), _Attempt.edit),
    "delete the conversation": _Method(("delete",), _Attempt.delete),
}


@given("the reader has signed in")
class SignIn(Action):
    """Gives the reference pipeline's reader a name. A target's reader is always signed in."""

    def perform(self, scenario: Scenario) -> None:
        scenario.need("users")
        if scenario.turns:
            raise CannotTell("The reader must sign in before the first question.")
        scenario.backend.sign_in()


@when("another user tries to {what}", who=OTHER_USER, what=tuple(_TRIES))
@when(
    "someone who has not signed in tries to {what}", who="someone who has not signed in", what=tuple(_TRIES)
)
@when("the reader tries to {what}", who=READER, what=["carry the conversation on"])
class Try(Action):
    who: Person
    what: str

    def perform(self, scenario: Scenario) -> None:
        scenario.need(*_TRIES[self.what].needs, *["users"] * (self.who != READER))
        attempt = _Attempt(scenario, self.who)
        _await_store(scenario, attempt.turn)
        _TRIES[self.what].attempt(attempt)
        scenario.record(
            Tried(
                turn=attempt.turn.number,
                who=self.who,
                what=self.what,
                replies=tuple(filter(None, attempt.replies)),
                question=attempt.question,
                listed_as=attempt.listed_as,
                lists=self.what == _FIND,
            )
        )
        if self.who == OTHER_USER:
            _expect_signed_in(scenario, attempt.session)


@when("the reader deletes the conversation")
class Delete(Action):
    def perform(self, scenario: Scenario) -> None:
        scenario.need("delete")
        _await_store(scenario, scenario.turn)
        scenario.record(*(GivenUp(turn=turn.number) for turn in scenario.conversation))
        scenario.record(Noted(turn=scenario.turn.number, label="deletes the conversation"))
        scenario.backend.driver().delete(scenario.turn.run)


def look_for_deleted(scenario: Scenario) -> History:
    scenario.need("store")
    driver, run = scenario.backend.driver(), scenario.turn.run

    def is_gone() -> bool:
        with suppress(BrokenPromise):
            return driver.stored(run) is None
        return True

    until(is_gone, _LINGER_SECONDS)  # a backend may accept a deletion first, and then carry it out
    offered = (what for what in (_OPEN, _WATCH, _FIND) if scenario.offers(*_TRIES[what].needs))
    scenario.do(*(Try(READER, what) for what in offered))
    return scenario.history


def _await_store(scenario: Scenario, turn: LiveTurn) -> None:
    """Waits until the turn is stored, so that an attempt cannot fail merely by coming too early."""
    if not (turn.is_held or turn.record.given_up):
        await_quiet(scenario)
        if scenario.offers("store"):
            scenario.stored_turn(turn)


def _expect_signed_in(scenario: Scenario, session: Session) -> None:
    """Makes sure that the other user can ask a question of their own.

    If the backend refused them everything, its refusal of the attempt would prove nothing. The question also
    gives the attempt time to take effect.
    """
    scenario.model.answer_aside(_OWN_QUESTION, Say(_OWN_ANSWER))
    question = Probe.ask(scenario.backend, session, _OWN_QUESTION).finish(scenario.backend.patience)
    scenario.cleanups.callback(question.forget)
    if _OWN_ANSWER not in question.text:
        why = question.refusal.summary if question.refusal else question.problem or "no answer came"
        raise CannotTell(f"The other user cannot ask a question of their own ({why}). Check [other_user].")
