"""Readers ask questions."""

from collections.abc import Sequence
from typing import Any

from turnspec.harness._scenario.beginning import begin_turn
from turnspec.harness._scenario.model import Script
from turnspec.harness._scenario.probing import await_an_answer, await_recovery
from turnspec.harness._scenario.scenario import LiveTurn, Scenario, not_given_up
from turnspec.harness._waiting import until
from turnspec.harness.actions.action import Action, given, when
from turnspec.harness.checks import premises
from turnspec.harness.checks.answers import answer_reads
from turnspec.harness.checks.model_calls import has_enough_retries
from turnspec.harness.checks.premises import THINKING_HIDDEN
from turnspec.harness.drivers.openai.base import OpenAiDriver
from turnspec.harness.errors import NotChecked
from turnspec.harness.filler import numbered_text
from turnspec.replay import Say, Think

_MOST_SAMPLES = 12


@given('the reader chooses the model "{model:Text}"')
class ChooseModel(Action):
    model: str

    def perform(self, scenario: Scenario) -> None:
        scenario.choices.model, opening = self.model, scenario.backend.opening
        if opening and not (scenario.offers("model-choice") or scenario.choices.any_model_will_do):
            wanted, called = self.model.startswith("claude"), opening.api == "anthropic"
            if wanted != called and self.model.startswith(("claude", "gpt")):
                raise NotChecked(
                    f"The backend does not call {self.model}'s own API, and does not claim to let the reader "
                    "choose the model (model-choice)."
                )


@given("the reader gives each question an id")
class GiveQuestionsIds(Action):
    def perform(self, scenario: Scenario) -> None:
        scenario.choices.names_its_runs = True


@when('the reader asks "{prompt:Text}"')
@given('the reader has asked "{prompt:Text}" and seen as far as "{seen:Text}"')
class Ask(Action):
    """The reader's next turn. With `seen`, the model pauses after those words, once the reader has them."""

    prompt: str
    seen: str | None = None

    def perform(self, scenario: Scenario) -> None:
        see_to_the_pause(follow_up(scenario, self.prompt, [self.seen] if self.seen else []))


@when('the reader asks "{prompt:Text}" without waiting')
class AskWithoutWaiting(Action):
    prompt: str

    def perform(self, scenario: Scenario) -> None:
        scenario.conversation.append(
            begin_turn(scenario, scenario.model.script(self.prompt), scenario.conversation)
        )


@given('the reader has asked "{prompt:Text}" and been told "{answer:Text}"')
class AskAndBeTold(Action):
    prompt: str
    answer: str

    def perform(self, scenario: Scenario) -> None:
        scenario.model.will(Say(self.answer, 2000 if len(self.answer) > 10_000 else None))
        answer_reads(scenario.settled_turn(follow_up(scenario, self.prompt)), self.answer)


@when('the reader asks "{prompt:Text}" and reads it word by word')
@when('the reader asks "{prompt:Text}" and loses the connection after every word', dropping=True)
class AskWordByWord(Action):
    prompt: str
    dropping: bool = False

    def perform(self, scenario: Scenario) -> None:
        turn = follow_up(scenario, self.prompt, every_word=True)
        for hold in turn.script.holds:
            turn.reader.see(hold.after)
            if self.dropping:
                turn.reader.join()
            scenario.provider.release(hold)
        scenario.settled_turn(turn)


@when("the conversation carries on")
class CarryOn(Action):
    def perform(self, scenario: Scenario) -> None:
        scenario.model.will(Say("Gladly."))
        follow_up(scenario, "Go on.")


@given("the conversation has {turns:Number} turns of {size:Size} each")
class FillConversation(Action):
    turns: int
    size: int

    def perform(self, scenario: Scenario) -> None:
        for number in range(1, self.turns + 1):
            scenario.do(AskAndBeTold(f"Write part {number}.", numbered_text(self.size, f"part{number}")))


@when('someone else asks "{prompt:Text}"')
@given('someone else has asked "{prompt:Text}" and seen as far as "{seen:Text}"')
class SomeoneElseAsks(Action):
    prompt: str
    seen: str | None = None

    def perform(self, scenario: Scenario) -> None:
        see_to_the_pause(
            begin_turn(scenario, scenario.model.script(self.prompt, [self.seen] if self.seen else []))
        )


@given("someone else has been answered in the meantime")
class AnswerSomeoneElse(Action):
    """Plays a whole turn in another conversation.

    By its end, any earlier question that was free to start has started, so a step can then tell that one is
    queued.
    """

    def perform(self, scenario: Scenario) -> None:
        readers_turn = scenario.current
        scenario.model.will(Say("Noon."))
        scenario.do(SomeoneElseAsks("What time is it?"))
        answer_reads(scenario.settled_turn(), "Noon.")
        scenario.current = readers_turn or scenario.current


@given("{people:Number} people are each halfway through an answer of their own")
class CrowdAsks(Action):
    people: int

    def perform(self, scenario: Scenario) -> None:
        for number in range(1, self.people + 1):
            scenario.model.will(Say(f"Ticket {number} is yours, and seat {number} goes with it"))
            begin_turn(
                scenario,
                scenario.model.script(f"I am number {number}. Which is mine?", [f"Ticket {number} is"]),
            )
        for turn in scenario.turns[-self.people :]:
            see_to_the_pause(turn)


@when("others ask the same, until it is clear how the backend retries")
class AskUntilRetriesShow(Action):
    """Asks the question again until there are enough retries to judge, since pauses may be random."""

    def perform(self, scenario: Scenario) -> None:
        first = scenario.turn
        for _ in range(_MOST_SAMPLES):
            if has_enough_retries(scenario.settled_history()):
                break
            await_recovery(scenario)
            scenario.provider.forget(first.script.prompt)
            scenario.provider.script(first.script.prompt, first.script.calls)
            begin_turn(scenario, Script(first.script.prompt, first.script.calls))
        scenario.settled_history()
        scenario.current = first


def follow_up(
    scenario: Scenario, cue: str, pauses: Sequence[str] = (), *, every_word: bool = False, **fields: Any
) -> LiveTurn:
    """Asks the reader's next question, once the earlier turns are over.

    `cue` is the text that the model's script is kept under, and the question unless `fields` give another.
    `fields` are those of SubmitRequest.
    """
    await_quiet(scenario)
    premises.image_was_refused(scenario.history)
    script = scenario.model.script(cue, pauses, every_word=every_word)
    scenario.conversation.append(begin_turn(scenario, script, scenario.conversation, **fields))
    if script.holds:
        _need_thinking_to_pause_in(scenario, scenario.turn)
    return scenario.turn


def _need_thinking_to_pause_in(scenario: Scenario, turn: LiveTurn) -> None:
    """No reader can see as far as words that the provider keeps back."""
    hold, thoughts = turn.script.holds[0], (part for part in turn.script.parts if isinstance(part, Think))
    if hold.after and any(hold.after in part.text for part in thoughts):
        until(lambda: hold.reached.is_set() or not turn.reader.connected, scenario.backend.patience)
        if any(call.thinking_hidden for call in scenario.provider.calls if call.prompt == turn.script.prompt):
            raise NotChecked(THINKING_HIDDEN)


def see_to_the_pause(turn: LiveTurn) -> None:
    for hold in turn.script.holds:
        turn.reader.see(hold.after)


def await_quiet(scenario: Scenario) -> None:
    """Returns once the reader's turns are over, and the backend is ready for another."""
    turns = not_given_up(scenario.conversation)
    for earlier in turns:
        scenario.settled_turn(earlier)
        # A backend may save a turn just after its last frame, and closes the stream once it has.
        if not scenario.offers("queue"):
            earlier.reader.wait_for_close()
    # A call that summarises a turn quotes its question, and must not be answered from that turn's script.
    # Turns may share a question, so no script is dropped until all are over.
    for earlier in turns:
        scenario.provider.forget(earlier.script.prompt)
    await_recovery(scenario)
    if turns and turns[-1].record.view.was_left:  # by the end of another turn, that one has been saved
        await_an_answer(scenario, scenario.backend.patience)


def need_control_of_history(scenario: Scenario) -> None:
    """On OpenAI's own API the suite is the client, and would blame the backend for what it sent itself."""
    if isinstance(scenario.backend.driver(), OpenAiDriver):
        raise NotChecked("In OpenAI's API it is the client that leaves out what the provider refuses.")
