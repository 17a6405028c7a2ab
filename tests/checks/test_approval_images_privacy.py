"""The checks for approval, images, reopening and privacy, each on a sound History and on bad ones."""

import base64
import io

import pytest
from PIL import Image

from tests.checks.histories import PORTABLE, Playing, answer, call, history, question, result
from turnspec.harness import BrokenPromise, CannotTell, NotChecked, checks
from turnspec.harness.checks import approvals, images, reopening
from turnspec.harness.history.facts import (
    OTHER_USER,
    READER,
    Exchange,
    ModelCalled,
    Picture,
    Reopened,
    Replaced,
    ToolRan,
    Tried,
)
from turnspec.harness.pictures import picture_called

HERON = Picture("image/png", "aGVyb24gaGVyb24=", "What bird is this?", "heron.png")
EGRET = Picture("image/jpeg", "ZWdyZXQgZWdyZXQ=", "What bird is this?", "egret.jpg")


def held(*call_ids, shown="{}", claims=PORTABLE):
    playing = Playing(history(claims), approval_tool="look").model(*map(call, call_ids))
    for call_id in call_ids if shown else ():
        playing.shown(
            playing.tell.call(call_id, "look", "{}"), playing.tell.ask_approval(call_id, "look", shown)
        )
    return playing.shown(playing.tell.finish())


def decided(before, decisions, results, heard=(), **asked):
    """`results` are by call id, and None stands for one that failed."""
    playing = Playing(before.history, approval_tool="look", decisions=decisions, **asked)
    for call_id, output in results.items():
        playing.shown(playing.tell.result(call_id, output or "Denied.", success=output is not None))
    return playing.model(answer("Done."), sent=[question("Pick a city."), *heard]).answered("Done.")


def test_a_held_call_is_shown_with_its_arguments():
    approvals.approval_is_asked(held("a", "b", shown="{ }").turn)
    for shown in ("", '{"order": 2}'):
        with pytest.raises(BrokenPromise, match="not asked to approve"):
            approvals.approval_is_asked(held("a", shown=shown).turn)


def test_a_backend_may_ask_about_one_call_at_a_time():
    playing = Playing(history(), approval_tool="look").model(call("a"), call("b"))
    playing.shown(playing.tell.call("a", "look", "{}"), playing.tell.ask_approval("a", "look", "{}"))
    with pytest.raises(NotChecked, match="one call at a time"):
        approvals.approval_is_asked(playing.shown(playing.tell.finish()).turn)


def test_a_stored_turn_must_still_ask():
    approvals.approval_is_still_asked(held("a").stored().turn)
    with pytest.raises(BrokenPromise, match="lost the request"):
        approvals.approval_is_still_asked(held("a").stored(output_items=[]).turn)


@pytest.mark.parametrize(
    ("decisions", "results", "says"),
    [
        ({}, {"a": "paid"}, "nobody allowed it"),
        ({"a": False}, {"a": "paid"}, "the reader denied it"),
        ({"a": False, "b": True}, {"a": "paid", "b": "paid"}, "the reader denied it"),
        ({"a": True}, {}, "wrong number of times"),
        ({"a": True}, {"a": None}, "wrong number of times"),
    ],
)
def test_a_tool_runs_only_as_allowed(decisions, results, says):
    with pytest.raises(BrokenPromise, match=says):
        approvals.approval_tool_ran(decided(held("a", "b"), decisions, results).history, 1)


def test_a_run_that_the_reader_is_not_shown_still_counts():
    playing = decided(held("a"), {"a": False}, {"a": None})
    approvals.approval_tool_ran(playing.history, 0)
    playing.history.add(ToolRan(name="look"))
    with pytest.raises(BrokenPromise, match="ran once, and was allowed never"):
        approvals.approval_tool_ran(playing.history, 0)


def test_a_notice_of_denial_is_not_taken_for_a_run():
    approvals.approval_tool_ran(
        decided(held("a"), {"a": False}, {"a": "Error: the user denied this."}).history, 0
    )
    wordless = held("a", claims=PORTABLE - {"tool-failures"})
    with pytest.raises(NotChecked, match="no word for a denial"):
        approvals.approval_tool_ran(decided(wordless, {"a": False}, {"a": "Nein."}).history, 0)
    approvals.approval_tool_ran(decided(held("a"), {"a": True}, {"a": "The order is cancelled."}).history, 1)


def test_a_tool_that_the_suite_serves_needs_no_word_for_a_denial():
    wordless = held("a", claims=PORTABLE - {"tool-failures"})
    playing = decided(wordless, {"a": False}, {"a": "Nein."}, approval_tool_is_watched=True)
    approvals.approval_tool_ran(playing.history, 0)


def test_a_second_result_is_a_second_run_only_if_that_can_be_told():
    def twice(output):
        return decided(decided(held("a"), {"a": True}, {"a": "paid 1"}), {"a": True}, {"a": output}).history

    with pytest.raises(BrokenPromise, match="more than once"):
        approvals.approval_tool_ran(twice("paid 2"), 1)
    with pytest.raises(NotChecked, match="cannot be told"):
        approvals.approval_tool_ran(replayed := twice("paid 1"), 1)
    replayed.add(ToolRan(name="look"))
    approvals.approval_tool_ran(replayed, 1)


def test_the_model_must_hear_the_real_result():
    approvals.allowed_result_is_sent(
        decided(held("a"), {"a": True}, {"a": "paid"}, [result("a", "<r>paid</r>")]).turn
    )
    with pytest.raises(BrokenPromise, match="not sent the result"):
        approvals.allowed_result_is_sent(
            decided(held("a"), {"a": True}, {"a": "paid"}, [result("a", "Yes.")]).turn
        )
    with pytest.raises(BrokenPromise, match="never shown the result"):
        approvals.allowed_result_is_sent(decided(held("a"), {"a": True}, {}).turn)


def test_a_denied_call_must_be_closed():
    approvals.denial_is_shown(decided(held("a"), {"a": False}, {"a": None}).turn)
    with pytest.raises(BrokenPromise, match="left open"):
        approvals.denial_is_shown(decided(held("a"), {"a": False}, {}).turn)


def with_images(*sent, **called):
    playing = Playing(history(), "What bird is this?", images=(HERON, EGRET))
    return playing.model(
        answer("A heron."), images=tuple(each._replace(name="") for each in sent), **called
    ).turn


def test_images_may_come_beside_a_template():
    images.images_are_sent(
        with_images(HERON._replace(beside="Q: What bird is this?"), EGRET), ["heron.png", "egret.jpg"]
    )


@pytest.mark.parametrize(
    ("sent", "says"),
    [
        ([HERON], "not sent the images"),
        ([EGRET, HERON], "not sent the images"),
        ([HERON, HERON, EGRET], "not sent the images"),
        ([HERON._replace(data="aGVyb24="), EGRET], "does not look like"),
        ([HERON._replace(data=f"data:image/png;base64,{HERON.data}"), EGRET], "does not look like"),
        ([HERON, EGRET._replace(media_type="image/png")], "under another type"),
        ([HERON._replace(beside="Go on."), EGRET], "another question"),
    ],
)
def test_images_must_be_whole_and_in_their_place(sent, says):
    with pytest.raises(BrokenPromise, match=says):
        images.images_are_sent(with_images(*sent), ["heron.png", "egret.jpg"])


def test_an_image_as_text_is_a_fault_and_one_by_address_is_not_judged():
    turn = Playing(history(), images=(HERON,)).model(sent=[question(f"[{HERON.data}]")]).turn
    with pytest.raises(BrokenPromise, match="as text"):
        images.images_are_sent(turn, ["heron.png"])
    with pytest.raises(NotChecked, match="address"):
        images.images_are_sent(with_images(body={"input": [{"type": "input_image"}]}), ["heron.png"])
    with pytest.raises(CannotTell, match="no image"):
        images.images_are_sent(with_images(), ["stork.png"])


def reopened(*exchanges, shown="Lisbon"):
    old = Playing(history()).model(answer("Porto")).answered("Porto").add(Replaced)
    new = Playing(old.history, follows=(), script=(answer("Lisbon"),), images=(HERON,)).answered(shown)
    return new.add(Reopened, exchanges=tuple(Exchange(*each) for each in exchanges)).history


def test_a_reopened_conversation_is_the_one_last_seen():
    lines = [("reader", "Pick a city."), ("model", "Lisbon")]
    reopening.reopened_reads(reopened(("Pick a city.", "Lisbon")), lines)
    reopening.reopened_reads(reopened(("Pick a city.", "Lisbon [1]"), shown="Lisbon [1]"), lines)
    for answers in (["Porto"], ["PortoLisbon"], ["Porto", "Lisbon"], ["", "Lisbon"], []):
        with pytest.raises(BrokenPromise, match="not the one"):
            reopening.reopened_reads(reopened(*[("Pick a city.", each) for each in answers]), lines)


def test_a_reopened_conversation_has_its_images():
    reopening.reopened_has_its_images(reopened(("Pick a city.", "Lisbon", 1)))
    with pytest.raises(BrokenPromise, match="images"):
        reopening.reopened_has_its_images(reopened(("Pick a city.", "Lisbon", 0)))


def tried(*replies, who=OTHER_USER, **fields):
    playing = Playing(history(), 'Is "it" grave?', thread_id="thread-7", script=(answer("Très grave."),))
    return playing.answered("Très grave.").add(Tried, who=who, what="look", replies=replies, **fields)


def test_a_refusal_may_name_the_id_and_a_list_may_not():
    checks.nothing_is_given_away(tried('200 [{"id": "other", "title": "Très grave."}]', lists=True).history)
    checks.nothing_is_given_away(tried("404 There is no thread-7.").history)
    with pytest.raises(BrokenPromise, match="it was there"):
        checks.nothing_is_given_away(tried('200 ["thread-7"]', lists=True).history)


@pytest.mark.parametrize(
    "reply", ["Très grave.", '{"text": "Tr\\u00e8s grave."}', '403 {"title": "Is \\"it\\" grave?"}']
)
def test_any_spelling_of_the_words_is_a_leak(reply):
    with pytest.raises(BrokenPromise, match="was given its words"):
        checks.nothing_is_given_away(tried(reply).history)
    with pytest.raises(BrokenPromise, match="still there"):
        checks.nothing_is_given_away(tried(reply, who=READER).history)


def test_an_intruders_question_and_the_conversation_never_meet():
    alone = tried(question="What was said?")
    alone.history.add(ModelCalled(sent=(question("What was said?"),)))
    checks.nothing_is_given_away(alone.history)
    Playing(alone.history, "Go on.").model(sent=[question("What was said?"), question("Go on.")])
    with pytest.raises(BrokenPromise, match="became part of it"):
        checks.nothing_is_given_away(alone.history)
    mixed = tried(question="What was said?").history
    mixed.add(ModelCalled(sent=(answer("Très grave."), question("What was said?"))))
    with pytest.raises(BrokenPromise, match="could repeat them"):
        checks.nothing_is_given_away(mixed)


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_an_image_is_known_by_its_pixels(suffix):
    def picture(name, form=None):
        data = picture_called(f"{name}.{suffix}")
        if form:
            Image.open(io.BytesIO(data)).convert("RGB").resize((20, 20)).save(again := io.BytesIO(), form)
            data = again.getvalue()
        return Picture(f"image/{form}", base64.b64encode(data).decode(), name=name)

    def check(name, sent):
        images.images_are_sent(Playing(history(), images=(picture(name),)).model(images=(sent,)).turn, [name])

    for name in ("heron", "egret", "swift", "damaged"):
        for form in ("png", "jpeg", "webp"):
            check(name, picture(name, form))
        with pytest.raises(BrokenPromise, match="does not look like"):
            check(name, picture("crane", "png"))
        with pytest.raises(BrokenPromise, match="under another type"):
            check(name, picture(name, "webp")._replace(media_type="image/png"))
