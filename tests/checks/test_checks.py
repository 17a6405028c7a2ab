"""Each check passes on a sound History, and fails on a bad one."""

import pytest

from tests.checks.histories import CONTRACT, PORTABLE, Playing, answer, call, history, plain, question, result
from turnspec.harness import BrokenPromise, CannotTell, NotChecked, checks
from turnspec.harness.checks import (
    answers,
    fixtures,
    harms,
    model_calls,
    proxies,
    reopening,
    replies,
    storing,
    streams,
    tools,
    words,
)
from turnspec.harness.history.facts import (
    Asked,
    Connected,
    Exchange,
    FileRead,
    Reopened,
    Replied,
    ResumedAfter,
    SecretHidden,
    ToolRan,
)
from turnspec.protocol import Cancelled, ItemDelta, ItemDone, SSEFrame

CITY = question("Pick a city.")


def scripted(shown):
    return Playing(history(), script=(answer("Porto"),)).model(answer("Porto")).answered(shown)


def failed(message):
    return Playing(history()).model(how="turned away").failed(message=message)


def thought(text):
    playing = Playing(history())
    return playing.shown(playing.tell.think(text)).answered("Porto")


def asked_of(model):
    return Playing(history(CONTRACT)).model(answer("Porto"), model=model).answered("Porto")


def sent(*lines):
    return Playing(history()).model(answer("Porto"), sent=lines).answered("Porto")


def retried(*times):
    playing = Playing(history())
    for at in times:
        playing.model(how="turned away", at=at)
    return playing.failed()


def with_tool(output="High tide", heard="High tide", *, success=True, claims=PORTABLE, **asked):
    playing = Playing(history(claims), script=(call("a"),), **asked).model(call("a"))
    playing.used_tools(("a", output), success=success)
    heard = [result("a", heard)] if heard else []
    return playing.model(answer("Porto"), sent=[CITY, call("a"), *heard]).answered("Porto")


def unshown_call():
    return Playing(history()).model(call("a")).answered("Porto")


def cut_off(*payloads):
    playing = Playing(history(CONTRACT))
    return playing.shown(playing.tell.start(), payloads).failed()


def with_extra_delta():
    playing = Playing(history()).model(answer("Porto"))
    return playing.shown(
        playing.tell.say("Porto"), [ItemDelta(item_id="1", delta_content="!")], playing.tell.finish()
    )


def ran(times):
    playing = plain()
    playing.history.add(*[ToolRan(name="look")] * times)
    return playing


def replied(status, body="", **fields):
    return plain().add(Replied, request="GET /", status=status, body=body, **fields)


def reread(skipping=0, rest_from=1):
    """The suite reads the same frames again, and resumes after each."""
    playing = plain()
    frames = list(playing.turn.view.frames)
    playing.add(Connected, reader=1, role="rereader")
    for each in frames[:2] + frames[2 + skipping :]:
        playing.add(type(each), reader=1, frame=each.frame, events=each.events)
    for place, each in enumerate(frames[:-1]):
        playing.add(
            ResumedAfter, cursor=each.frame.id, frames=tuple(one.frame for one in frames[place + rest_from :])
        )
    return playing


def same_id_twice():
    playing = plain(claims=CONTRACT)
    playing.history.add(Asked(prompt="Again", run_id=playing.run.run_id), Connected(turn=1))
    playing.history.add(
        *(type(each)(turn=1, frame=SSEFrame(""), events=each.events) for each in playing.turn.view.frames)
    )
    return playing


def two_turns(*lines):
    played = history(CONTRACT)
    Playing(played, script=(answer("Porto"),)).model(answer("Porto")).answered("Porto")
    return Playing(played, "Go on.").model(answer("Yes"), sent=[*lines, question("Go on.")]).answered("Yes")


REFUSAL = '{"error": {"code": "bad", "message": "No prompt"}}'
LONG = "a" * 1000 + "b" * 5000 + "c" * 1000
CANCELLED = ItemDone(item_id="9", final_item=Cancelled(id="9"))
FIXTURE = {"output_items": [{"type": "message", "content": "Porto"}], "model_id": "hidden on this protocol"}
ALLOWED = {"origin": "http://a", "headers": {"access-control-allow-origin": "http://a"}}
accepted = plain()
accepted.add(
    Replied, request="POST /", status=202, body=f'{{"runId": "{accepted.run.run_id}", "threadId": ""}}'
)

# A check, its arguments, a History that keeps it and one that does not.
OF_A_TURN = [
    (checks.status_is, ["completed"], plain(), failed("Oh")),
    (checks.error_mentions, ["worker"], failed("The Worker died"), failed("Oh")),
    (checks.turn_holds, ["Thinking, answer"], thought("Hm"), plain()),
    (checks.answer_reads, ["Porto"], plain(), plain(shown="Porto ")),
    (answers.answer_is_whole, [], scripted("Porto"), scripted("Por")),
    (answers.answer_is_the_beginning, [], scripted("Por"), scripted("to")),
    (answers.answer_or_error_is_shown, [], failed("Declined"), plain(shown="")),
    (checks.thinking_reads, ["Hm"], thought("Hm"), thought("Ha")),
    (answers.answer_is_credited_to, ["", ""], asked_of(""), asked_of("claude-opus-4-5")),
    (answers.token_counts_are, [12, 8, 20], plain(), failed("Oh")),
    (answers.finish_reason_is, ["stop"], plain(), failed("Oh")),
    (storing.stored_answer_reads, ["Porto"], plain().stored(), plain().stored("Faro")),
    (
        checks.conversation_is_sent,
        [[("Reader", "Pick a city.")]],
        sent(question("Q: Pick a city.")),
        sent(CITY, CITY),
    ),
    (model_calls.last_turns_are_sent, [1], two_turns(CITY, answer("Porto")), two_turns(answer("Porto"))),
    (model_calls.question_is_sent_unchanged, [], plain(), sent(question("pick a city"))),
    (checks.model_is_called, [1], plain(), retried(0, 1)),
    (
        model_calls.model_call_is_closed,
        [],
        Playing(history()).model(hung_up=True),
        Playing(history()).model(how=None),
    ),
    (model_calls.retries_wait_at_least, [1], retried(0, 1, 3), retried(0, 1, 1.5)),
    (checks.tool_returns, ["tide"], with_tool(), with_tool("Nothing")),
    (checks.tool_fails, [], with_tool(success=False), with_tool()),
    (tools.calls_have_results, [1], with_tool(), with_tool(None)),
    (tools.call_is_handed_over, ["look", ' "a" '], with_tool(None), unshown_call()),
    (tools.no_tool_is_run, [], with_tool(success=False), with_tool()),
    (tools.no_tool_is_run, [], unshown_call(), unshown_call().add(ToolRan, name="look")),
    (tools.call_is_cancelled, [], cut_off(CANCELLED), cut_off()),
    (checks.every_result_is_sent, [], with_tool(heard='{"value": "High tide"}'), with_tool(heard="OK")),
    (tools.result_is_sent, ["High tide"], with_tool(), with_tool(heard=None)),
    (
        tools.result_is_sent_cut,
        [3000],
        with_tool(LONG, f"{LONG[:1000]}…{LONG[-1000:]}"),
        with_tool(LONG, LONG[:2000]),
    ),
    (
        tools.secret_is_kept,
        [],
        unshown_call().add(SecretHidden, secret="tide"),
        with_tool().add(SecretHidden, secret="tide"),
    ),
    (streams.events_came_once, [], reread(), reread(skipping=1)),
    (streams.every_cursor_gives_the_rest, [], reread(), reread(rest_from=0)),
    (streams.readers_agree, [], plain().joined("Porto"), plain().joined("Por")),
    (streams.other_readers_got_more_events_than, [4], plain().joined("Porto"), plain().joined("")),
    (streams.ending_is_final, [], plain().joined("Porto", "rereader"), plain().joined("Faro", "rereader")),
]
OF_A_HISTORY = [
    (
        tools.tools_have_reached,
        [1, "interrupted"],
        *(unshown_call().add(ToolRan, name="wait", stage=it) for it in ("interrupted", "started")),
    ),
    (
        proxies.stream_is_compressed,
        [],
        *(
            plain().add(Replied, request="", status=200, headers=it)
            for it in ({"Content-Encoding": "br"}, {})
        ),
    ),
    (answers.answers_are_their_own, [], scripted("Porto"), scripted("Faro")),
    (answers.deltas_add_up, [], plain(), with_extra_delta()),
    (answers.turn_ids_differ, [], Playing(plain(claims=CONTRACT).history).answered("May"), same_id_twice()),
    (
        fixtures.fixtures_match,
        [],
        *(Playing(history(), fixture=FIXTURE).answered(city) for city in ("Porto", "Faro")),
    ),
    (checks.stored_as_seen, [], plain().stored(), plain().stored("Por")),
    (words.model_is_never_asked, ["Pick a city."], Playing(history()), plain()),
    (model_calls.retries_are_spaced, [], retried(0, 0.001, 0.4), retried(0, 0.001, 0.002, 0.01)),
    (model_calls.retries_are_spaced, [], retried(0, 0.03, 0.07), retried(0, 0.004, 0.009)),  # as boto3 does
    (tools.tool_started_once, [], ran(1), ran(2)),
    (replies.reply_has_status, [204], replied(204), replied(200)),
    (replies.request_is_refused, [400, "prompt"], replied(400, REFUSAL), replied(400, "No prompt")),
    (replies.reply_names_the_same_turn, [], accepted, replied(202, "{}")),
    (replies.page_may_read_reply, [], replied(200, **ALLOWED), replied(200, origin="http://a")),
]
CASES = [(check, arguments, sound.turn, bad.turn) for check, arguments, sound, bad in OF_A_TURN]
CASES += [(check, arguments, sound.history, bad.history) for check, arguments, sound, bad in OF_A_HISTORY]
CASES += [
    (tools.tool_returns_the_file, [with_tool().turn], FileRead(text="High tide"), FileRead(text="High"))
]


@pytest.mark.parametrize(
    ("check", "arguments", "sound", "bad"), CASES, ids=[case[0].__name__ for case in CASES]
)
def test_a_check_can_pass_and_fail(check, arguments, sound, bad):
    check(sound, *arguments)
    with pytest.raises(BrokenPromise):
        check(bad, *arguments)


def test_a_model_goes_by_any_of_its_names_and_no_other():
    for name in ("claude-haiku-4-5", "claude-haiku-4-5-20251001"):
        with pytest.raises(NotChecked):  # only the contract says which model answered
            answers.answer_is_credited_to(
                Playing(history()).model(model=name).answered("").turn, "claude-haiku-4.5", ""
            )
    with pytest.raises(BrokenPromise, match="Another model was asked"):
        answers.answer_is_credited_to(asked_of("claude-opus-4-5").turn, "claude-haiku-4.5", "anthropic")


def test_an_unfinished_answer_may_show_the_space_after_its_last_word():
    checks.answer_reads(Playing(history()).model(how="broke off").failed("Expect rain ").turn, "Expect rain")


def test_a_failed_call_may_be_hidden_from_the_reader_and_not_from_the_model():
    hiding = {"claims": PORTABLE - {"tool-failures"}, "bad_calls": True}
    checks.every_result_is_sent(with_tool(None, "No such tool", **hiding).turn)
    with pytest.raises(BrokenPromise, match="wrong number"):
        checks.every_result_is_sent(with_tool(None, None, **hiding).turn)


def test_what_showed_nothing_is_not_checked():
    with pytest.raises(NotChecked, match="tool-failures"):
        tools.no_tool_is_run(with_tool(None, claims=PORTABLE - {"tool-failures"}).turn)
    with pytest.raises(NotChecked, match="partial-answers"):
        checks.stored_as_seen(Playing(history(PORTABLE - {"partial-answers"})).failed("Por").history)


def test_a_kill_may_lose_an_answer_that_it_cut_off_but_no_finished_one():
    claims = PORTABLE - {"durable-streams"}
    harms.finished_turns_are_kept([Playing(history(claims)).model(answer("Porto")).failed("Porto").turn])
    with pytest.raises(BrokenPromise, match="not in the store"):
        harms.finished_turns_are_kept([plain(claims=claims).turn])


def test_a_store_may_differ_in_the_space_after_the_last_word():
    checks.stored_as_seen(plain().stored("Porto\n\n").history)
    checks.stored_as_seen(plain("Porto\n").stored("Porto").history)


def test_a_fallback_to_another_model_is_no_repeated_call():
    playing = (
        Playing(history()).model(how="turned away", model="gpt").model(how="turned away", model="claude")
    )
    checks.model_is_called(playing.turn, 1)


@pytest.mark.parametrize("check", [reopening.reopened_reads, checks.conversation_is_sent])
def test_a_table_that_names_another_speaker_is_the_authors_mistake(check):
    history = plain().add(Reopened, exchanges=(Exchange("Where?", "Porto"),)).history
    with pytest.raises(CannotTell, match='write reader or model, not "user"'):
        check(history if check is reopening.reopened_reads else history.turn, [("user", "Where?")])


def test_a_backend_is_not_blamed_for_a_turn_with_few_events():
    with pytest.raises(NotChecked, match="whole turn"):
        streams.other_readers_got_more_events_than(plain().joined("Porto").turn, 2000)
