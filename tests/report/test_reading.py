"""What a reviewer meets on the page: long evidence, search, focus, links, words and many findings."""

import re

import pytest
from playwright.sync_api import expect

from tests.report.evidence import evidence_of
from tests.report.made import results_of, scenario
from tests.report.sample import Run
from turnspec.harness.outcome import Evidence, Failure, Moment, Outcome
from turnspec.report._excerpt import excerpts_of, failure_excerpt
from turnspec.report._page import render_summary
from turnspec.report.files import write_pages
from turnspec.report.text import Censor

PADDING = "".join(f"word{number} " for number in range(300))


def shown(name, evidence, failure=None, **fields):
    status = "failed" if failure else "passed"
    [excerpt] = excerpts_of([Outcome(status=status, failure=failure, evidence=evidence)], Censor())
    failure = failure and failure_excerpt(failure, Censor())
    return scenario(name, "Stops", status, evidence=excerpt, failure=failure, **fields)


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    """Too many scenarios for their evidence to start unfolded, and twelve critical findings."""
    moments = [Moment(at_ms=n, lane="model", kind="note", label=f"Call {n}") for n in range(80)]
    moments[60] = Moment(at_ms=60, lane="backend", kind="fault", label="Redis is stopped")
    differs = Failure(message="Differs.", expected=f"{PADDING}nine", seen=f"{PADDING}ten")
    tags = ["alone", "edition.2", "mine", "needs.cancel", "severity.major", "suggests.trimming"]
    results = results_of(
        shown("wordy", evidence_of("Yes", prompt=PADDING)),
        shown("huge", evidence_of(PADDING * 100)),
        shown("busy", Evidence(timeline=moments), differs, tags=tags),
        *(scenario(f"fine-{n}", "Counts", "passed") for n in range(10)),
        *(scenario(f"lost-{n}", f"Loss{n}") for n in range(12)),
    )
    for number, rule in enumerate(results.features[0].rules[2:]):
        rule.advice = rule.advice.model_copy(update={"severity": "critical", "finding": f"Loss {number}"})
    results.features[0].rules[0].examples[2].tags = tags
    folder = tmp_path_factory.mktemp("long")
    write_pages(results := type(results).model_validate(dict(results)), folder)
    (folder / "results.json").write_text(results.model_dump_json())
    return Run(folder, "")


def test_long_evidence_is_folded_and_opens(visit, long):
    page = visit("#wordy", report=long)
    prompt = page.locator("#wordy .prompt")
    assert prompt.evaluate("each => each.scrollHeight > each.clientHeight")
    page.locator("#wordy .turn").get_by_role("button", name="Show all").click()
    assert prompt.evaluate("each => each.scrollHeight == each.clientHeight")
    expect(prompt).to_contain_text("word299")
    page.locator("#wordy").get_by_text("frame by frame").click()
    expect(page.locator("#wordy .frames:visible")).to_contain_text('"delta_content": "Yes"')

    page.locator("#finding_13 .compared .cut").first.click()
    expect(page.locator("#finding_13 .in-full pre:visible")).to_have_text([f"{PADDING}nine", f"{PADDING}ten"])

    page.locator("#huge").get_by_text("What happened").click()
    expect(page.locator("#huge").get_by_role("slider")).to_be_visible()
    page.locator("#huge .chats").get_by_role("button", name="characters cut").first.press("Enter")
    expect(page.get_by_role("note")).to_contain_text("run this one alone")


def test_a_long_timeline_keeps_its_fault_and_its_failure_in_sight(visit, long):
    timeline = visit(report=long).locator("#busy .timeline")
    timeline.scroll_into_view_if_needed()
    expect(timeline.locator(".moments").get_by_text("Redis is stopped")).to_be_in_viewport(ratio=1)
    expect(timeline.locator(".outcome")).to_have_text("Differs.")


def test_every_finding_is_named_at_the_top_and_tags_are_in_words(visit, long):
    page = visit(report=long)
    titles = [finding.title for finding in long.results.findings]
    expect(page.locator(".ranking a:visible")).to_have_text(titles)
    assert len(titles) == 13
    assert [title for title in titles if title not in render_summary(long.results)] == []
    chips = ["mine", "if the backend can stop a turn", "a suggestion, unless it is claimed"]
    expect(page.locator("#busy .chip")).to_have_text(chips)
    options = ["Any tag", "mine", "Major if broken", "If the backend can stop a turn"]
    expect(page.get_by_label("Tag").locator("option")).to_have_text(options)


def test_search_covers_why_it_matters(visit, long):
    page = visit("?q=bills+off", report=long)
    expect(page.locator("h4:visible")).to_have_count(10)
    expect(page.locator(".advice mark:visible")).to_have_text(["Bills", "off"])


def test_search_forgives_punctuation(visit):
    page = visit()
    for query in ('"Bore da i chi"', "“Welsh”, (language) — chi?", "@tc_hp_02.", "bonjour à tous!"):
        page.get_by_role("searchbox").fill(query)
        expect(page.locator("h4:visible")).to_have_text(["An answer in another language"])
    page.get_by_role("searchbox").fill("\"'><")
    expect(page.locator("h4:visible")).to_have_text(["The model writes markup"])


def test_focus_and_a_search_that_is_emptied_leave_the_reader_in_their_place(visit):
    page = visit("#a-known-fault", viewport={"width": 1400, "height": 800})
    place = page.evaluate("scrollY")
    for key in ("/", "Tab", "Tab", "Tab", *["Shift+Tab"] * 5, "/"):
        page.keyboard.press(key)
        assert page.evaluate("scrollY") == place
    page.keyboard.type("welsh")
    for _ in "welsh":
        page.keyboard.press("Backspace")
    assert page.evaluate("scrollY") == pytest.approx(place, abs=2)

    page.keyboard.type("welsh\n")
    page.get_by_role("searchbox").fill("")
    expect(page.locator("#an-answer-in-another-language h4")).to_be_in_viewport()


@pytest.mark.parametrize("place", ["#a-second-turn", "#an-answer-in-another-language-row-2"])
def test_a_linked_scenario_has_its_background_and_is_printed(visit, place):
    page = visit(place)
    for media in ("screen", "print"):
        page.emulate_media(media=media)
        expect(page.locator(f"{place} > .steps")).to_be_visible()
        expect(page.locator(".example .background:visible")).to_have_text(re.compile("Given a backend"))
    expect(page.locator("#a-short-answer")).to_be_hidden()
