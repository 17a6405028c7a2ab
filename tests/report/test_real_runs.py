"""The report of real runs: the reference pipeline's happy path, and someone else's backend that crashes."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.report.sample import Run
from tests.stranger.target import write_target

PHONE = {"width": 390, "height": 700}


def check(folder, *arguments):
    command = [Path(sys.executable).with_name("turnspec"), *arguments]
    finished = subprocess.run(
        command, cwd=folder, capture_output=True, encoding="utf-8", timeout=300, check=False
    )
    return finished.returncode, Run(folder / "reports", finished.stdout + finished.stderr)


@pytest.fixture(scope="module")
def happy(tmp_path_factory):
    code, run = check(tmp_path_factory.mktemp("happy"), "check", "happy_path")
    assert code == 0, run.output
    return run


@pytest.fixture(scope="module")
def decided(tmp_path_factory):
    names = ("--name=Two calls are held, and only one", "--name=presses stop twice")
    code, run = check(tmp_path_factory.mktemp("decided"), "check", "approval", "stopping", "--jobs=1", *names)
    assert code == 0, run.output
    return run


@pytest.fixture(scope="module")
def crashed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crashed")
    write_target(folder, switches=["dies-after-an-error"], unclaimed=["replay"])
    code, run = check(
        folder, "check", "provider_trouble", "reconnecting", "--name=fails halfway", "--name=is away"
    )
    assert code == 1, run.output
    return run


def condition(page, tag):
    return page.locator(f".example[data-tags*='{tag}']")


def test_the_first_screen_says_that_the_model_was_scripted(visit, happy):
    page = visit(report=happy, viewport=PHONE)
    expect(page.get_by_text("The model was scripted")).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Contents").click()
    expect(page.locator(".conditions li")).to_have_count(10)
    expect(page.locator(".conditions li").first).to_contain_text("A simple answer from OpenAI")


def test_the_replay_of_a_dropped_connection_tells_the_truth(visit, happy):
    story = condition(visit(report=happy), "TC-HP-09")
    told = story.locator(".moments p").all_inner_texts()
    assert all(caption.startswith(("The reader ", "The model ", "The store ")) for caption in told), told
    pause = told.index("The model pauses after “each night,”")
    assert "safely home" not in "".join(told[:pause])
    received = re.findall("The reader receives “(.*?)”", "".join(told))
    assert " ".join(received) == "A keeper lit the lamp each night, and every ship came safely home."
    expect(story.locator(".key")).to_contain_text("the connection drops")

    slider = story.get_by_role("slider")
    slider.press("Home")
    while "loses the connection" not in slider.get_attribute("aria-valuetext"):
        assert slider.input_value() != slider.get_attribute("max")
        slider.press("ArrowRight")
    expect(story.locator(".said.message")).to_have_text(
        "A keeper lit the lamp each night,", use_inner_text=True
    )
    expect(story.get_by_role("img", name="connection dropped")).to_be_visible()
    expect(story.get_by_role("img", name="reconnected")).to_be_hidden()


def test_two_readers_have_two_chats_and_a_tool_has_its_mark(visit, happy):
    page = visit(report=happy)
    expect(condition(page, "TC-HP-10").locator(".conversation")).to_contain_text(["red fruit", "blue bird"])
    expect(condition(page, "TC-HP-10").locator(".moments")).to_contain_text("Someone else asks")
    expect(condition(page, "TC-HP-06").locator(".conversation")).to_have_count(1)
    expect(condition(page, "TC-HP-05").locator(".moments .tool + p")).to_have_text(
        "The backend has run the tool readFile"
    )


def test_the_replay_shows_what_the_reader_decided_and_a_stop_is_no_fault(visit, decided):
    page = visit(report=decided)
    approval = page.locator("#two-calls-are-held-and-only-one-is-allowed")
    expect(approval.locator(".choices")).to_have_text(["Allow Deny"] * 2)
    expect(approval.locator("p.ending b").first).to_have_text("Waits for the reader\u2019s decision")
    decisions = sorted(text.split(" {")[0] for text in approval.locator(".deed").all_inner_texts())
    assert decisions == ["Allows refund", "Denies refund"]
    expect(approval.locator(".chats")).not_to_contain_text(re.compile("Approval_request|from a tool"))
    assert approval.locator(".chats").evaluate("each => each.scrollHeight == each.clientHeight")

    stop = page.locator("#the-reader-presses-stop-twice")
    expect(stop.get_by_role("img", name="stop pressed").first).to_be_visible()
    expect(stop.locator("p.ending b")).to_have_text("Stopped")
    expect(stop.locator(".fault, .bad")).to_have_count(0)


def test_a_crash_is_told_as_a_crash_and_marks_nothing_that_was_right(visit, crashed):
    page = visit(report=crashed, viewport=PHONE)
    expect(page.locator(".ranking a").first).to_have_text("The backend's process crashes")
    expect(page.locator(".ranking a").first).to_be_in_viewport(ratio=1)
    scenario = page.locator(".example.is-failed[data-tags*='law.alive']")
    expect(scenario.locator(".failure")).to_contain_text("exited with 1, after the model cut the connection")
    expect(scenario.locator("ins, del, .event, .failure .raw")).to_have_count(0)
    expect(scenario.locator(".moments .fault + p").last).to_contain_text("crashed")
    expect(scenario.locator(".said.message")).to_contain_text("Expect rain")
    expect(page.locator(".claimable code")).to_contain_text(['capabilities = [..., "replay"]'])


def test_the_rerun_command_checks_the_same_backend_from_any_folder(crashed, tmp_path):
    rerun = next(each.rerun for each in crashed.results.scenarios if "law.alive" in each.tags)
    code, run = check(tmp_path, *shlex.split(rerun)[1:], "--baseline", crashed.folder)
    assert (code, run.results.backend, run.results.findings[0].cause) == (0, crashed.results.backend, "crash")
    assert "nothing newly broken" in run.output
