"""A scenario whose script was not played has shown nothing, whatever its checks say."""

from turnspec.harness._scenario.scenario import LiveTurn, Scenario, not_given_up
from turnspec.harness._waiting import until
from turnspec.harness.checks.laws.own_history import expect_question_sent
from turnspec.harness.engine.unearned import raise_if_unearned
from turnspec.harness.errors import CannotTell


def taken_for_a_side_call(scenario: Scenario, *, only_by_rule: bool = False) -> CannotTell | None:
    """If a call for an answer was not given its script."""
    turns = scenario.history.turns
    for turn in not_given_up(scenario.turns):
        record = turns[turn.number]
        if record.stopped or not record.side_calls or len(record.calls) >= len(turn.script.calls):
            continue
        shown = response.text.strip() if (response := record.view.so_far()) else ""
        for call in (each.called for each in record.side_calls if not each.called.steered):
            was_shown = shown and shown == "".join(line.text for line in call.writes).strip()
            unplayed = f'The model\'s script for "{turn.script.prompt[:200]}" was not played'
            if call.rule and (was_shown or call.like_the_answer):
                return CannotTell(
                    f'{unplayed}: the rule "{call.rule}" under [side_calls] took the call for the answer. '
                    "Give that rule words that only the side call holds."
                )
            if was_shown and not only_by_rule:
                return CannotTell(
                    f"{unplayed}: the call for the answer was taken for a side call. If another agent "
                    "answers such questions, name it under [models], and say what that model will do."
                )
    return None


def raise_if_unplayed(scenario: Scenario) -> None:
    for turn in not_given_up(scenario.turns):
        expect_question_sent(turn.record)
    if error := taken_for_a_side_call(scenario):
        raise error
    raise_if_unearned(scenario)
    for turn in not_given_up(scenario.turns):
        for name in {*turn.script.named, *filter(None, turn.script.delays)}:
            if _was_due(scenario, turn, name) and not _is_called(scenario, turn, name):
                words = scenario.provider.models.get(name)
                raise CannotTell(
                    f'The scenario says what the "{name}" model will do, and the backend never called it for '
                    f'"{turn.script.prompt[:200]}".' + (f' No call held "{words}".' if words else "")
                )


def _was_due(scenario: Scenario, turn: LiveTurn, name: str) -> bool:
    """Not if a check has asked after its calls, or if the turn may have been ended before it got that far."""
    record = turn.record
    was_answered = record.scripted_answer and record.scripted_answer in record.view.shown
    was_cut_short = record.stopped or (record.is_steered and not was_answered)
    return record.view.ended and not (was_cut_short or scenario.model.named(name).is_looked_at)


def _is_called(scenario: Scenario, turn: LiveTurn, name: str) -> bool:
    """A title may be asked for after the turn is over."""

    def look() -> bool:
        record = scenario.history.turns[turn.number]
        return any(name in call.called.names for call in (*record.calls, *record.side_calls))

    return until(look, scenario.backend.patience)
