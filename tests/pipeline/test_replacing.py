"""Regenerate and edit: the model, the thread's page and its title all lose what was replaced."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from tests.pipeline.deployed import PATIENCE
from turnspec.client import ApiError
from turnspec.replay import CallTool, Rejection, Reply, Say


def conversation(deployed):
    """The title and the turns, once the page, the list and paging by one are seen to agree."""
    client = deployed.client
    page = client.thread("chat")
    paged, cursor = [], None
    while cursor or not paged:
        one = client.thread("chat", limit=1, cursor=cursor)
        paged, cursor = [*one.runs, *paged], one.next_cursor
    assert [run.id for run in paged] == [run.id for run in page.runs]
    assert [thread.title for thread in client.threads().threads] == [page.thread.title]
    return page.thread.title, [f"{run.input} {run.text}" for run in page.runs]


@pytest.mark.parametrize("stored", ["nothing", "what is replaced", "everything"])
@pytest.mark.parametrize(
    ("edited", "title", "kept"), [(0, "Edited?", []), (1, "One?", ["One?", "1"])], ids=["first", "middle"]
)
def test_an_edit_takes_the_place_of_a_question_and_all_after_it(deployed, stored, edited, title, kept):
    if stored == "nothing":
        deployed.saving.clear()
    runs = [deployed.ask(prompt, str(at)) for at, prompt in enumerate(["One?", "Two?", "Three?"], 1)]
    if stored != "nothing":
        deployed.forget_logs()
        deployed.saving.clear()

    deployed.ask("Edited?", "E", replaces=runs[edited].id)
    assert deployed.sent() == [*kept, "Edited?"]
    if stored == "everything":
        deployed.forget_logs()
    deployed.ask("Next?", "N")

    assert deployed.sent() == [*kept, "Edited?", "E", "Next?"]
    expected = title, [*["One? 1"][:edited], "Edited? E", "Next? N"]
    assert conversation(deployed) == expected
    deployed.forget_logs()
    assert conversation(deployed) == expected
    assert deployed.client.run(runs[2].id).text == "3"


def test_an_answer_is_regenerated_again_and_again_from_its_run_id_alone(deployed):
    deployed.ask("One?", "1")
    run = deployed.ask("Two?", "first")
    for answer in ("second", "third"):
        deployed.model.script("Two?", [Reply((Say(answer),))])
        run = deployed.follow(deployed.client.regenerate(run.id))
        assert deployed.sent() == ["One?", "1", "Two?"]
    deployed.forget_logs()

    assert conversation(deployed) == ("One?", ["One? 1", "Two? third"])


def test_runs_that_are_answering_or_queued_are_stopped_when_replaced(deployed):
    answering, _ = deployed.begin("One?")
    queued = deployed.client.submit("Two?", thread_id="chat")

    deployed.ask("Edited?", "E", replaces=answering.run_id)

    assert [deployed.follow(run).status for run in (answering, queued)] == ["aborted", "aborted"]
    assert [call.prompt for call in deployed.model.calls] == ["One?", "Edited?"]
    assert deployed.sent() == ["Edited?"]
    deployed.forget_logs()
    assert conversation(deployed) == ("Edited?", ["Edited? E"])


def test_replacing_a_queued_run_leaves_the_one_ahead_of_it_to_finish(deployed):
    _, hold = deployed.begin("One?")
    queued = deployed.client.submit("Two?", thread_id="chat")
    deployed.model.script("Edited?", [Reply((Say("E"),))])

    edit = deployed.client.submit("Edited?", replaces=queued.run_id)
    deployed.model.release(hold)

    assert deployed.follow(edit).text == "E"
    assert deployed.sent() == ["One?", "Half an answer", "Edited?"]


@pytest.mark.parametrize("ending", ["aborted", "error"])
def test_a_turn_that_was_stopped_or_failed_is_regenerated(deployed, ending):
    if ending == "aborted":
        run, _ = deployed.begin("One?")
        deployed.client.cancel(run.run_id)
    else:
        deployed.model.script("One?", [Rejection(400)])
        run = deployed.client.submit("One?", thread_id="chat")
    assert deployed.follow(run).status == ending
    deployed.model.script("One?", [Reply((Say("1"),))])

    deployed.follow(deployed.client.regenerate(run.run_id))

    assert deployed.sent() == ["One?"]
    assert conversation(deployed) == ("One?", ["One? 1"])


def test_the_callers_tool_output_is_repeated_by_a_regenerate_and_changed_by_an_edit(deployed):
    client, tools = deployed.client, [{"name": "exec"}]
    deployed.model.script("Go.", [Reply((CallTool("exec", call_id="c"),)), *[Reply((Say("Done"),))] * 3])
    deployed.follow(client.submit("Go.", thread_id="chat", tools=tools))
    run = deployed.follow(client.submit(thread_id="chat", tool_outputs=[{"call_id": "c", "output": "old"}]))

    run = deployed.follow(client.regenerate(run.id))
    assert deployed.sent() == ["Go.", "call exec", "result old"]
    deployed.follow(client.submit(replaces=run.id, tool_outputs=[{"call_id": "c", "output": "new"}]))
    assert deployed.sent() == ["Go.", "call exec", "result new"]
    deployed.ask("Well?", replaces=client.thread("chat").runs[-1].id)
    assert deployed.sent() == ["Go.", "call exec", "result new", "Well?"]


def test_a_repeated_request_is_one_run_and_a_stale_one_loses_nothing(deployed):
    first = deployed.ask("One?", "1", run_id="first")
    deployed.ask("Edited?", "E", replaces=first.id, run_id="edit")
    deployed.ask("Other?", thread_id="other")
    deployed.client.delete_thread("other")

    assert (
        deployed.client.submit("Edited?", thread_id="chat", replaces=first.id, run_id="edit").run_id == "edit"
    )
    assert deployed.client.submit("One?", thread_id="chat", run_id="first").run_id == "first"
    for options, code in [
        ({"replaces": "first"}, "already_replaced"),
        ({"replaces": "nothing"}, "unknown_run"),
        ({"replaces": "edit", "thread_id": "other"}, "unknown_run"),
    ]:
        with pytest.raises(ApiError) as refused:
            deployed.client.submit("Again?", **options)
        assert refused.value.code == code
    assert deployed.http.post("/submit", json={"replaces": "edit", "prompt": " "}).status_code == 400
    assert conversation(deployed) == ("Edited?", ["Edited? E"])


def test_deleting_a_thread_removes_its_replaced_runs_too(deployed):
    first = deployed.ask("One?")
    deployed.ask("Edited?", replaces=first.id)
    deployed.forget_logs()

    deployed.client.delete_thread("chat")

    assert deployed.http.get(f"/runs/{first.id}").status_code == 404
    deployed.ask("Anew?", "A")
    assert conversation(deployed) == ("Anew?", ["Anew? A"])


@pytest.mark.parametrize(("first", "refusal"), [("edit", "already_replaced"), ("delete", "unknown_run")])
def test_a_regenerate_that_was_checked_just_before_its_run_left_the_thread_is_refused(
    deployed, first, refusal
):
    one, two = deployed.ask("One?", "1"), deployed.ask("Two?", "2")
    log, submit, checked, overtaken = deployed.backend.log, deployed.backend.log.submit, Event(), Event()

    async def slow_submit(*arguments):
        log.submit = submit
        checked.set()
        await asyncio.to_thread(overtaken.wait, PATIENCE)
        return await submit(*arguments)

    log.submit = slow_submit
    with ThreadPoolExecutor(1) as tab:
        late = tab.submit(deployed.http.post, "/submit", json={"replaces": two.id})
        assert checked.wait(PATIENCE)
        if first == "delete":
            deployed.client.delete_thread("chat")
        deployed.ask("Edited?", "E", replaces=one.id if first == "edit" else None)
        overtaken.set()

    assert late.result().json().get("error", {}).get("code") == refusal
    assert conversation(deployed) == ("Edited?", ["Edited? E"])
