"""The fault is named from the History, and takes only the failures that show it."""

import pytest

from tests.checks.histories import Playing, answer, call, history, plain, question, result
from turnspec.harness import Target
from turnspec.harness.checks.answers import status_is
from turnspec.harness.drivers.protocols import PROTOCOLS
from turnspec.harness.engine.blame import violation_of
from turnspec.harness.engine.diagnosis import diagnose
from turnspec.harness.engine.play import violations_in
from turnspec.harness.engine.replaying import Replays
from turnspec.harness.engine.suggestions import excuse
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history.facts import FrameReceived, Line, ModelCalled, Replaced, StreamRefused
from turnspec.harness.outcome import Failure, Outcome, RunFacts
from turnspec.protocol import SSEFrame

CITY, PORTO, MONTH = question("Pick a city."), answer("Porto"), question("Pick a month.")


def diagnosed(past, **failure):
    violations = {law: violation_of(broken, past) for law, broken in violations_in(past)}
    outcome = Outcome(status="failed", failure=Failure(**{"message": "No."} | failure), violations=violations)
    diagnose(outcome, past)
    return outcome.failure.fault, {law: each.fault for law, each in outcome.violations.items()}


def test_an_answer_that_is_stored_under_the_next_question_is_one_fault_and_not_a_loss():
    past = history()
    first = Playing(past).model(PORTO)
    second = Playing(past, MONTH.text).model(answer("May"), sent=[CITY, MONTH])
    first.answered("Porto")
    second.answered("May").stored("PortoMay")
    own, laws = diagnosed(past, kind="not stored", expected="Porto", seen="")
    assert (own, laws["agreed"]) == ("overtaken answer", "overtaken answer")


def follow_up(*sent, elsewhere=()):
    past = history(elsewhere=elsewhere)
    Playing(past).model(PORTO).answered("Porto")
    Playing(past, MONTH.text).model(answer("May"), sent=sent).answered("May")
    return past


@pytest.mark.parametrize(
    ("sent", "name"),
    [
        ([question("My PIN is secret."), CITY, PORTO, MONTH], "shared conversation"),
        ([CITY, PORTO, PORTO, MONTH], "doubled turn"),
        ([PORTO, CITY, MONTH], "changed order"),
    ],
)
def test_a_difference_in_the_history_takes_its_own_symptoms_and_no_others(sent, name):
    past = follow_up(*sent, elsewhere={"My PIN is secret."})
    [(_, broken)] = violations_in(past)
    assert diagnosed(past, expected=broken.expected, seen=broken.seen) == (name, {"own-history": name})
    assert diagnosed(past, message="The call to the model was left open.") == ("", {"own-history": name})
    assert diagnosed(past, expected="120 tokens", seen="7 tokens")[0] == ""


def test_a_turn_that_was_replaced_is_not_taken_for_another_persons():
    past = history(elsewhere={"Porto"})
    Playing(past).model(PORTO).answered("Porto").add(Replaced)
    Playing(past, MONTH.text, follows=()).model(answer("May"), sent=[CITY, PORTO, MONTH]).answered("May")
    assert diagnosed(past)[1] == {"own-history": "replaced turn"}


@pytest.mark.parametrize(("went_wrong", "name"), [(True, "lasting refusal"), (False, "")])
def test_a_refusal_lasts_only_if_it_follows_trouble(went_wrong, name):
    first = Playing(past := history())
    _ = first.model(how="turned away").failed() if went_wrong else first.model(PORTO).answered("Porto")
    Playing(past, MONTH.text).add(StreamRefused, request="POST /chat", status=409)
    assert diagnosed(past, cause="refused request")[0] == name


def test_a_law_and_a_scenario_share_a_fault_only_if_they_saw_the_same():
    past = plain("Porto is fine", shown="Portoisfine").history
    own, laws = diagnosed(past, expected="Porto is fine", seen="Portoisfine")
    assert own == laws["faithful"] != ""
    assert diagnosed(past, expected="stop", seen="length")[0] == ""


def test_a_false_ending_is_one_fault_however_late_the_stream_closes():
    playing = Playing(history()).model(PORTO, how="broke off").answered("Porto")
    with pytest.raises(BrokenPromise) as caught:
        status_is(playing.turn, "error")
    playing.add(FrameReceived, frame=SSEFrame("(the stream closed)"))
    own, laws = diagnosed(playing.history, message=caught.value.message, event=caught.value.event)
    assert own == laws["one-ending"] != ""


@pytest.mark.parametrize(
    ("how", "laws"), [("broke off", ["one-ending"]), ("finished", ["readable", "one-ending"])]
)
def test_a_sweep_that_meets_false_endings_has_one_fault(how, laws):
    Playing(past := history()).model(PORTO, how="broke off").answered("Porto")
    second = Playing(past, MONTH.text, follows=()).model(call("a"), how=how)
    second.add(FrameReceived, frame=SSEFrame("finished"), unreadable="A call had not ended")
    own, faults = diagnosed(past, kind="false ending")
    assert (list(faults), own) == (laws, faults["one-ending"])


@pytest.mark.parametrize(
    ("sent", "name"),
    [
        ([CITY, PORTO], "lost question"),
        ([CITY, PORTO, MONTH], ""),  # which another agent answers
        ([CITY, PORTO, question("Escolha um mês.")], ""),
    ],
)
def test_an_answer_to_an_earlier_question_shows_that_the_new_one_was_lost(sent, name):
    Playing(past := history()).model(PORTO).answered("Porto")
    second = Playing(past, MONTH.text)
    past.add(ModelCalled(sent=tuple(sent), writes=(answer("A short conversation"),)))
    second.answered("A short conversation")
    own, laws = diagnosed(past, expected="May", seen="A short conversation")
    assert (own, laws.get("own-history", "")) == (name, name)


def failed(**fields):
    return Outcome(status="failed", failure=Failure(message="No."), **fields)


def test_only_the_first_of_a_cause_is_played_again():
    replays, later = Replays(), iter([Outcome(status="passed"), failed(), failed(), failed()])
    first, second = (replays.settle(failed(), later.__next__, RunFacts()).failure for _ in range(2))
    assert (first.replays, first.repeats, second.replays) == (4, 3, 0)


def test_a_scenario_that_would_outlast_the_budget_is_not_played_again():
    assert Replays().settle(failed(seconds=100), pytest.fail, RunFacts()).failure.replays == 0


def test_a_route_that_is_slow_twice_is_not_excused():
    facts = RunFacts()
    assert Replays().settle(failed(cold_route="GET /a"), failed, facts).status == "failed"
    assert facts.cold_routes == []


@pytest.mark.parametrize(
    ("target", "protection", "status"),
    [
        ({"command": ["serve"]}, "restart", "suggestion"),
        ({"command": ["serve"], "capabilities": frozenset({"restart"})}, "restart", "failed"),
        ({}, "private-errors", "failed"),
        ({"driver": PROTOCOLS["openai-chat"]}, "private-errors", "suggestion"),
    ],
)
def test_what_counts_as_claiming_a_protection(target, protection, status):
    excuse(outcome := failed(), [protection], Target(url="", **{"driver": PROTOCOLS["ag-ui"]} | target))
    assert outcome.status == status


@pytest.mark.parametrize("harm", [{"cause": "crash"}, {"fault": "shared conversation"}])
def test_a_harm_is_never_a_suggestion(harm):
    outcome = Outcome(status="failed", failure=Failure(message="No.", **harm))
    excuse(outcome, ["trimming"], Target(url="", driver=PROTOCOLS["ag-ui"]))
    assert outcome.status == "failed"


@pytest.mark.parametrize(("shown", "name"), [("", "unshown result"), ("Sunny", "")])
def test_a_result_that_only_the_model_got_explains_its_absence(shown, name):
    turn = Playing(history()).model(call("a")).model(PORTO, sent=[CITY, call("a"), result("a", "Sunny")])
    assert diagnosed(turn.used_tools(("a", shown)).answered("Porto").history, kind="no result")[0] == name
    assert diagnosed(turn.history, kind="ran again")[0] == ""


@pytest.mark.parametrize(("kind", "name"), [("no failed result", "fatal call"), ("no result", "")])
def test_an_error_is_taken_for_a_bad_calls_only_where_the_call_was_meant_to_fail(kind, name):
    turn = Playing(history()).model(call("a")).used_tools(("a", "")).failed()
    assert diagnosed(turn.history, kind=kind)[0] == name


@pytest.mark.parametrize(
    ("expected", "seen", "name"),
    [
        ("Porto", "Somewhere warm Porto", "thinking in the answer"),
        ("Somewhere warm", "", "thinking in the answer"),
        ("thinking, answer", "answer", "thinking in the answer"),
        ("12", "8", ""),
    ],
)
def test_misplaced_thinking_explains_only_differences_in_the_thinking(expected, seen, name):
    turn = (
        Playing(history()).model(Line("thinking", "Somewhere warm"), PORTO).answered("Somewhere warm Porto")
    )
    assert diagnosed(turn.history, expected=expected, seen=seen)[0] == name


def test_a_law_that_is_broken_after_joining_is_like_the_one_in_a_plain_turn():
    outcomes = []
    for turn in (plain(shown="Lisbon"), plain().joined("Lisbon")):
        broken = {law: violation_of(each, turn.history) for law, each in violations_in(turn.history)}
        diagnose(outcome := Outcome(status="passed", violations=broken), turn.history)
        outcomes.append(outcome.violations["faithful"])
    ordinary, joined = outcomes
    assert joined.like == ordinary.fault != joined.fault


@pytest.mark.parametrize(("how", "is_named"), [("turned away", True), ("broke off", False)])
def test_a_refused_call_that_ends_as_a_success_is_not_the_fault_of_the_promise_that_met_it(how, is_named):
    past = Playing(history()).model(how=how).answered("").history
    own, laws = diagnosed(past, kind="false ending")
    assert (own == "hidden failure", own) == (is_named, laws["one-ending"])


def test_a_box_that_a_failure_locks_is_one_fault_whichever_promise_asks_again():
    failed = Playing(history()).model(how="turned away").failed().history
    assert diagnosed(failed, kind="no box")[0] == "lasting refusal"
    assert diagnosed(plain().history, kind="no box")[0] == ""
