"""The checks for long conversations, proxies and dialects, on histories written by hand."""

import pytest

from tests.checks.histories import Playing, answer, call, history, plain, question, result
from turnspec.harness.checks import dialects, proxies, replies, trimming
from turnspec.harness.errors import BrokenPromise, NotChecked
from turnspec.harness.history.facts import KeptAlive, Lull, ModelCalled, Replied, StreamClosed


def two_turns(*sent, first="Be brief and kind.", later="Be brief and kind."):
    told = history()
    Playing(told, script=(answer("Porto"),)).model(answer("Porto"), instructions=first).answered("Porto")
    return Playing(told, "Go on.").model(sent=[*sent, question("Go on.")], instructions=later).answered("Yes")


def test_every_turn_must_be_completed_and_not_only_the_last():
    told = history()
    Playing(told).model(how="turned away").failed()
    Playing(told, "Go on.").model(answer("Yes")).answered("Yes")
    with pytest.raises(BrokenPromise, match="was marked as an error"):
        trimming.every_turn_is_completed(told)
    trimming.every_turn_is_completed(plain().history)


@pytest.mark.parametrize("sent", [(), (question("Pick a city."),), (answer("Porto"),)])
def test_the_turn_before_is_missed(sent):
    with pytest.raises(BrokenPromise, match="not sent the turn before"):
        trimming.turn_before_is_sent(two_turns(*sent).turn)


def test_the_turn_before_may_be_sent_folded_or_summarised():
    trimming.turn_before_is_sent(two_turns(question("Pick a city."), answer("Porto")).turn)
    trimming.turn_before_is_sent(two_turns(later="User: Pick a city.\nYou: Porto").turn)
    summarised = two_turns()
    summarised.history.add(ModelCalled(sent=(question("Summarise: Pick a city. Porto"),)))
    trimming.turn_before_is_sent(summarised.turn)


@pytest.mark.parametrize("later", ["", "Earlier on: a city was picked."])
def test_lost_instructions_are_missed(later):
    with pytest.raises(BrokenPromise, match="no longer sent its instructions"):
        trimming.instructions_are_sent(two_turns(later=later).turn)


def test_instructions_may_change_a_little_or_be_none():
    trimming.instructions_are_sent(
        two_turns(first="Be brief. It is 10:01.", later="Be brief. It is 10:02.").turn
    )
    with pytest.raises(NotChecked):
        trimming.instructions_are_sent(two_turns(first="", later="").turn)


@pytest.mark.parametrize("text", ["Wave \ud83c", "\udf0a Wave"])
def test_half_a_character_is_found_in_any_call(text):
    told = plain().history
    told.add(ModelCalled(body={"messages": [{"content": "Wave 🌊 \ufffd"}]}))
    trimming.characters_are_whole(told)
    told.add(ModelCalled(body={"messages": [{"content": text}]}))
    with pytest.raises(BrokenPromise, match="half of a character") as broken:
        trimming.characters_are_whole(told)
    assert b"\\ud" in broken.value.seen.encode()


def lull(*signs, reader=0):
    """From second 100 to second 200, behind a proxy that allows 60."""
    playing = Playing(history())
    playing.joined("")
    for at in signs:
        playing.add(KeptAlive, at=at, reader=reader)
    return playing.add(Lull, since=100, at=200, idle_limit=60)


@pytest.mark.parametrize("signs", [(), (101,), (170,), (110, 171), (50, 250)])
def test_any_gap_as_long_as_the_limit_breaks_the_line(signs):
    with pytest.raises(BrokenPromise, match="Nothing reached the reader for 60 s"):
        proxies.stream_is_kept_alive(lull(*signs).history)


def test_signs_of_life_count_only_for_the_reader_who_gets_them():
    proxies.stream_is_kept_alive(lull(150).history)
    with pytest.raises(BrokenPromise):
        proxies.stream_is_kept_alive(lull(150, reader=1).history)


def test_a_stream_that_closes_in_a_lull_was_not_kept_alive():
    with pytest.raises(BrokenPromise, match="itself closed"):
        proxies.stream_is_kept_alive(lull(150).add(StreamClosed, at=199).history)


def test_a_turn_that_ends_in_a_lull_shows_nothing():
    ended = Playing(history()).failed()
    with pytest.raises(NotChecked):
        proxies.stream_is_kept_alive(ended.add(Lull, since=ended.turn.asked.at, idle_limit=60).history)


def replied(status=200, **headers):
    told = history()
    told.add(
        Replied(request="GET /", status=status, headers={n.replace("_", "-"): v for n, v in headers.items()})
    )
    return told


def test_buffering_must_be_turned_off_unless_nginx_has_eaten_the_header():
    proxies.buffering_is_off(replied(X_Accel_Buffering="No"))
    for told in (replied(), replied(x_accel_buffering="yes")):
        with pytest.raises(BrokenPromise, match="stop buffering"):
            proxies.buffering_is_off(told)
    with pytest.raises(NotChecked):
        proxies.buffering_is_off(replied(server="nginx/1.22.1"))


def test_a_refusal_is_no_server_error():
    replies.reply_is_no_server_error(replied(404))
    with pytest.raises(BrokenPromise, match="status 500"):
        replies.reply_is_no_server_error(replied(500))


MADE = (call("a", '{"n": 1}'), call("b", '{"n": 2}'))


def after_calls(*sent, success=True):
    playing = Playing(history(), script=MADE).model(*MADE).used_tools(("a", "one"), success=success)
    results = [result(each.call_id, "found") for each in sent]
    return playing.model(answer("Yes"), sent=[*sent, *results]).answered("Yes").turn


@pytest.mark.parametrize(
    "sent",
    [
        (),
        MADE[:1],
        (call("a", '{"n": 1}{"n": 2}'),),
        (MADE[0], call("b", '{"n": 1}')),
        (MADE[0], MADE[1]._replace(name="looklook")),
    ],
)
def test_calls_that_were_lost_merged_or_garbled(sent):
    with pytest.raises(BrokenPromise, match="not those that the model made"):
        dialects.calls_are_run_as_made(after_calls(*sent))


def test_calls_may_be_renamed_reordered_and_given_defaults_but_not_fail():
    dialects.calls_are_run_as_made(after_calls(call("y", '{"n":2,"unit":"C"}'), call("x", '{"n":1}')))
    with pytest.raises(BrokenPromise, match="should have succeeded"):
        dialects.calls_are_run_as_made(after_calls(*MADE, success=False))
