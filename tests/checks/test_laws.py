"""Each law fails on a bad History, in words that name the fault, and passes what a sound backend may do."""

import json
import time

import pytest

from tests.checks.histories import CONTRACT, PORTABLE, Playing, answer, call, history, plain, question, result
from turnspec.harness import NotChecked
from turnspec.harness.checks import LAWS, answer_reads
from turnspec.harness.engine.play import violations_in
from turnspec.harness.history.facts import (
    Connected,
    Crashed,
    FaultInjected,
    FrameReceived,
    KeyUsed,
    StreamClosed,
    TimedOut,
    ToolRan,
    Tried,
)
from turnspec.protocol import ItemDelta, ItemDone, ItemStart, Message, ResponseDone, SSEFrame


def broken(playing):
    return {law: violation.message for law, violation in violations_in(playing.history)}


def breaks_only(law, words, playing):
    found = broken(playing)
    assert list(found) == [law]
    assert words in found[law]


def test_a_sound_turn_breaks_none():
    assert broken(plain().stored()) == {}


START = ItemStart(item_id="1", item_type="message")
DONE = ItemDone(item_id="1", final_item=Message(id="1", content="Porto"))


def events(*payloads):
    playing = Playing(history(CONTRACT - {"usage"})).model(answer("Porto"))
    (start,) = playing.tell.start()
    ending = ResponseDone(response_id=playing.run.run_id)
    return playing.shown([start, *(start if each == "start" else each for each in payloads), ending])


def delta(text):
    return ItemDelta(item_id="1", delta_content=text)


@pytest.mark.parametrize(
    ("payloads", "words"),
    [
        (["start", START, DONE], "The turn starts a second time"),
        ([START, DONE, DONE], "finished a second time"),
        ([DONE], "never started"),
        ([START, delta("Por"), START, DONE], "Item 1 starts a second time"),
        ([START, delta("Porto")], "still open"),
        ([delta("Porto"), START, DONE], "has not started"),
    ],
)
def test_readable_refuses_events_out_of_place(payloads, words):
    breaks_only("readable", words, events(*payloads))


def test_readable_refuses_what_the_protocols_client_would():
    playing = Playing(history()).model(answer("Porto"))
    playing.add(FrameReceived, frame=SSEFrame("{}"), rejected="No such chunk").answered("Porto")
    breaks_only("readable", "No such chunk", playing)


def test_a_new_connection_may_begin_the_turn_afresh():
    playing = Playing(history(CONTRACT - {"usage"})).model(answer("Porto"))
    (start,) = playing.tell.start()
    playing.shown([start, START, delta("Por")]).add(Connected, starts_over=False)
    assert broken(playing.shown([start, START, DONE, ResponseDone(response_id="r")])) == {}


def test_one_ending():
    twice = plain()
    breaks_only("one-ending", "follows the turn's ending", twice.shown(twice.tell.fail("Oh")))
    untrue = Playing(history()).model(answer("Por"), how="broke off").answered("Por")
    breaks_only("one-ending", "did not finish", untrue)
    none = Playing(history()).model(answer("Por"), how="broke off")
    breaks_only("one-ending", "no ending", none.shown(none.tell.say("Por")).add(StreamClosed))
    assert broken(none.add(FaultInjected, label="every process is killed")) == {}


def test_a_hang_is_judged_from_the_history():
    def waited(playing):
        playing.shown(playing.tell.say("Por"))
        return playing.add(TimedOut, at=time.monotonic() + 10, waited_for="an ending", seconds=10)

    breaks_only("one-ending", "The turn hangs", waited(Playing(history()).model(answer("Por"))))
    assert broken(waited(Playing(history()).model(answer("Por"), call("c1")))) == {}  # its tool may be slow


@pytest.mark.parametrize(
    ("shown", "words"),
    [
        ("Tr?s bien", "not what the model said"),
        ("Très", "not what the model said"),
        ("bien Très", "not what the model said"),
        ("Très bienTrès bien", "twice"),
        ("Très Très bien", "twice"),
    ],
)
def test_faithful(shown, words):
    breaks_only("faithful", words, plain("Très bien", shown))


@pytest.mark.parametrize("shown", ["null \ufffd here", "null  here"])
def test_only_the_contract_insists_on_a_character_that_postgresql_cannot_hold(shown):
    playing = plain("null \0 here", shown)
    assert broken(playing) == {}
    answer_reads(playing.history.turns[0], "null \0 here")
    breaks_only("faithful", "not what the model said", plain("null \0 here", shown, CONTRACT))
    breaks_only("faithful", "not what the model said", plain("null \0 here", "null "))


def test_only_the_contract_forbids_words_of_the_backends_own():
    assert broken(plain("Porto", "\nPorto\n\nSources: none")) == {}
    breaks_only("faithful", "did not say", plain("Porto", "Porto\n\nSources: none", CONTRACT))
    assert (
        broken(Playing(history()).model(answer("Porto, on the"), how="broke off").failed("Porto, Sorry!"))
        == {}
    )


def test_a_retry_that_was_never_shown_is_no_repeat():
    playing = Playing(history()).model(answer("Porto"), how="broke off").model(answer("Porto, on the Douro"))
    assert broken(playing.answered("Porto, on the Douro")) == {}


def test_hidden_words_may_begin_as_an_unfinished_answer_does():
    playing = Playing(history()).model(answer("It needs a look"), call("a"))
    assert broken(playing.model(answer("It rains today"), how="broke off").failed("It rains")) == {}


@pytest.mark.parametrize("streamed", ["P?rto", "Por"])
def test_agreed_holds_deltas_to_the_final_text(streamed):
    breaks_only("agreed", "do not add up", events(START, delta(streamed), DONE))


def test_agreed_holds_the_store_and_other_readers_to_the_stream():
    breaks_only("agreed", "What is stored", plain().stored("PortoPorto", settled=False))
    breaks_only("agreed", "What is stored", plain().stored("Por"))
    assert "Two readers" in broken(plain().joined("Porto."))["agreed"]
    assert broken(plain().stored("Por", settled=False)) == {}


def test_agreed_compares_ids_that_the_backend_gave():
    playing = Playing(history()).model(answer("Porto"))
    playing.shown(start.model_copy(update={"turn_id": "msg-1"}) for start in playing.tell.start())
    breaks_only("agreed", "the answer's id", playing.answered("Porto").stored(turn_id="msg-2"))


CITY, PORTO = question("Pick a city."), answer("Porto, on the Douro")
MONTH, MAY, GO = question("Pick a month."), answer("Late in May"), question("Go on.")


def third_turn(*sent, instructions="", **habits):
    played = history(**habits)
    Playing(played, "What time is it?").model(answer("It is about noon")).answered("It is about noon")
    Playing(played, CITY.text, follows=[]).model(PORTO).answered(PORTO.text)
    Playing(played, MONTH.text, follows=[1]).model(MAY).answered(MAY.text)
    last = Playing(played, GO.text, follows=[1, 2])
    return last.model(answer("Gladly."), sent=sent, instructions=instructions).answered("Gladly.")


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        ([CITY, PORTO, PORTO, MONTH, MAY, MAY, GO], "more than once"),
        ([CITY, answer(PORTO.text * 2), MONTH, MAY, GO], "more than once"),
        ([CITY, PORTO, MONTH, MAY, GO, GO], "more than once"),
        ([CITY, PORTO, GO], "altered or missing"),
        ([CITY, MONTH, GO], "altered or missing"),
        ([CITY, answer("Porto"), MONTH, MAY, GO], "altered or missing"),
        ([MONTH, MAY, CITY, PORTO, GO], "out of order"),
        ([question("What time is it?"), CITY, PORTO, MONTH, MAY, GO], "no part of this conversation"),
        ([question("Earlier: It is about noon. Go on.")], "no part of this conversation"),
        ([answer("Expect rain"), CITY, PORTO, MONTH, MAY, GO], "no part of this conversation"),
        ([CITY, PORTO, question("Really?"), answer("Yes!"), MONTH, MAY, GO], "never gave"),
    ],
)
def test_own_history(sent, words):
    breaks_only("own-history", words, third_turn(*sent, elsewhere={"Expect rain"}))


EXAMPLE = [question("Two and two?"), answer("Four")]
FOLDED = "\n".join(line.text for line in (CITY, PORTO, MONTH, MAY))


@pytest.mark.parametrize(
    ("sent", "habits"),
    [
        ([CITY, PORTO, MONTH, MAY, GO], {}),
        ([MONTH, MAY, GO], {}),
        ([MAY, GO], {}),
        ([GO], {}),
        ([answer("They chose a city and a month."), GO], {}),
        ([*EXAMPLE, CITY, PORTO, MONTH, MAY, GO], {"examples": EXAMPLE}),
        ([CITY, PORTO, MONTH, MAY, question("Q: Go on. Again: Go on.")], {"template": "Q: {} Again: {}"}),
        ([question(f"{FOLDED}\nGo on.")], {}),
        ([GO], {"instructions": FOLDED}),
    ],
)
def test_own_history_allows_a_window_a_summary_examples_a_template_and_folding(sent, habits):
    assert broken(third_turn(*sent, **habits)) == {}


def test_a_history_is_still_folded_once_the_model_has_spoken_before_a_call():
    played = history()
    Playing(played, CITY.text).model(PORTO).answered(PORTO.text)
    folded, aside = question(f"{CITY.text} {PORTO.text} {GO.text}"), answer("Let me look")
    playing = Playing(played, GO.text).model(aside, sent=[folded]).model(answer("Yes"), sent=[folded, aside])
    assert broken(playing.answered("Yes", usage=(24, 16))) == {}


def test_a_turn_that_failed_may_be_left_out_of_the_middle():
    played = history()
    Playing(played, CITY.text).model(PORTO).answered(PORTO.text)
    Playing(played, MONTH.text).model(MAY, how="broke off").failed("Late")
    assert broken(Playing(played, GO.text).model(answer("Yes"), sent=[CITY, PORTO, GO]).answered("Yes")) == {}


def two_calls(shown, heard, **asked):
    calls = [call("a", '"a"'), call("b", '"b"')]
    playing = Playing(history(), **asked).model(*calls).used_tools(*shown)
    sent = [CITY, *calls, *(result(*each) for each in heard)]
    return playing.model(answer("Porto"), sent=sent).answered("Porto", usage=(24, 16))


RIGHT, SWAPPED = [("a", "one"), ("b", "two")], [("a", "two"), ("b", "one")]


def test_paired():
    assert broken(two_calls(RIGHT, RIGHT)) == {}
    assert broken(two_calls(RIGHT, [("a", "Found: one"), ("b", "(cut)")])) == {}
    breaks_only("paired", "The model was given another call's result", two_calls(RIGHT, SWAPPED))
    known = {'"a"': "one", '"b"': "two"}
    breaks_only("paired", "The reader was given another", two_calls(SWAPPED, SWAPPED, known_results=known))
    breaks_only("paired", "without a result", two_calls([("a", "one"), ("b", None)], RIGHT))
    breaks_only("paired", "shown 2 times", two_calls([*RIGHT, RIGHT[0]], RIGHT))
    thrice = two_calls(RIGHT, RIGHT)
    thrice.history.add(*[ToolRan(name="look")] * 3)
    breaks_only("paired", "ran 3 times", thrice)


@pytest.mark.parametrize(("usage", "kept"), [((12, 8), True), ((24, 16), True), ((36, 24), False)])
def test_the_counts_of_a_held_turn_may_come_after_the_decision(usage, kept):
    held = Playing(history(), approval_tool="look").model(call("a"))
    held.shown(held.tell.call("a", "look", "{}"), held.tell.finish())
    after = Playing(held.history, decisions={"a": True}).model(answer("Done")).answered("Done", usage=usage)
    assert ("counted" not in broken(after)) == kept


def test_counts_that_are_missing_are_not_shown_as_zeros():
    playing = Playing(history()).model(answer("Porto"))
    playing.shown(playing.tell.say("Porto"), playing.tell.finish())
    assert dict(violations_in(playing.history))["counted"].seen == "no counts at all"


def test_counted():
    playing = Playing(history()).model(answer("Porto")).answered("Porto", usage=(24, 16))
    breaks_only("counted", "token counts are wrong", playing)


@pytest.mark.parametrize(
    ("law", "unclaimed"), [("counted", {"usage"}), ("paired", {"tools", "caller-tools"})]
)
def test_a_law_says_when_it_cannot_see(law, unclaimed):
    with pytest.raises(NotChecked, match="does not claim"):
        LAWS[law](plain(claims=PORTABLE - unclaimed).history)


TRACES = [
    'Traceback (most recent call last):\n  File "app.py", line 3',
    '  File "/srv/app.py", line 3, in chat',
    "TypeError: terminated\n    at Fetch.onAborted (node:internal/deps/undici:1:2)",
    "java.io.IOException\n\tat com.acme.Chat.send(Chat.java:12)",
    "panic: oh\n\ngoroutine 1 [running]:",
    "app.rb:12:in `chat'",
]


@pytest.mark.parametrize("trace", [*TRACES, *map(json.dumps, TRACES)])
def test_discreet_knows_a_stack_trace(trace):
    breaks_only("discreet", "stack trace", Playing(history()).model(how="turned away").failed(message=trace))


def test_discreet_knows_the_key_even_in_a_refusal_or_in_pieces():
    refused = (
        Playing(history())
        .add(KeyUsed, key="sk-12345678")
        .add(StreamClosed, how="refused", detail="sk-12345678")
    )
    breaks_only("discreet", "key", refused)
    pieces = Playing(history()).add(KeyUsed, key="sk-12345678")
    breaks_only("discreet", "key", pieces.shown(pieces.tell.say("sk-123"), pieces.tell.say("45678")))


def test_discreet_lets_the_model_quote_a_trace_and_name_a_time():
    quoted = Playing(history(), script=(answer(TRACES[0]),)).model(answer(TRACES[0])).answered(TRACES[0])
    assert broken(quoted) == {}
    assert broken(Playing(history()).model(how="turned away").failed(message="Try again\nat 10:30:00.")) == {}


def test_alive():
    breaks_only("alive", "exited with 1", plain().add(Crashed, fate="The backend exited with 1"))


@pytest.mark.parametrize(("says", "reply"), [("key", "403 Bad key sk-12345678"), ("stack trace", TRACES[0])])
def test_discreet_reads_the_replies_to_someone_who_tries_to_reach_the_conversation(says, reply):
    playing = plain().add(KeyUsed, key="sk-12345678")
    breaks_only("discreet", says, playing.add(Tried, who="another user", what="open it", replies=("", reply)))
