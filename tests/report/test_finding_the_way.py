"""Search, filters, links and words, at the widths of a phone and a desk."""

import pytest
from playwright.sync_api import expect

WIDTHS = pytest.mark.parametrize("width", [390, 1400])


def sized(width):
    return {"viewport": {"width": width, "height": 800}}


def titles(page):
    return page.locator("h4:visible")


@WIDTHS
def test_a_result_comes_into_view_and_the_way_back_stays_there(visit, width):
    page = visit(**sized(width))
    page.get_by_role("searchbox").fill("welsh")
    expect(page.locator("td mark")).to_be_in_viewport()
    page.keyboard.press("Enter")
    expect(page.locator("#an-answer-in-another-language")).to_be_focused()
    page.get_by_role("button", name="Clear").click()
    page.get_by_label("Status").select_option("error")
    expect(titles(page).first).to_be_in_viewport()
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    expect(page.get_by_role("searchbox")).to_be_in_viewport()
    if width < 1000:
        page.get_by_role("button", name="Contents").click()
    expect(page.locator("nav a:visible")).to_have_text(["The checks themselves work"])
    page.locator("nav a:visible").click()
    expect(page.locator("#the-checks-themselves-work h3")).to_be_in_viewport()


def test_search_covers_a_chapters_introduction(visit):
    page = visit("?q=streams+person")
    expect(page.locator(".introduction mark")).to_have_text(["person", "streams"])
    expect(page.locator(".chapter:visible h2")).to_have_text(["An ordinary turn"])


def test_search_and_filters_survive_back_and_reload(visit):
    page = visit()
    page.get_by_role("searchbox").press_sequentially("hook")
    page.get_by_label("Status").select_option("error")
    page.reload()
    expect(titles(page)).to_have_text(["A hook fails"])
    page.locator(".map .passed").first.click()
    expect(page.get_by_role("searchbox")).to_have_value("")
    page.go_back()
    expect(titles(page)).to_have_text(["A hook fails"])
    page.go_back()
    expect(page.get_by_label("Status")).to_have_value("")
    expect(page.get_by_role("searchbox")).to_have_value("hook")
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("")


def test_what_does_not_apply_is_hidden_until_it_is_asked_for(visit):
    page = visit()
    unsupported = page.locator("#a-worker-is-killed, #a-crash-loses-nothing").filter(visible=True)
    expect(unsupported).to_have_count(0)
    page.get_by_label("Show what does not apply").check()
    expect(unsupported).to_have_count(2)
    expect(visit("#a-worker-is-killed").locator("#a-worker-is-killed")).to_be_in_viewport()


@WIDTHS
def test_a_failed_row_is_gone_to_and_never_closed(visit, width):
    page = visit(**sized(width))
    row = page.locator("#some-rows-fail-row-2")
    for result in ("Failed", "Failed", "Passed", "Failed"):
        page.locator("#some-rows-fail .rows").get_by_role("link", name=result).click()
        expect(row.locator(".failure")).to_be_visible()
    expect(row.locator(".failure")).to_be_in_viewport()
    row.locator("> summary").click()
    page.get_by_label("Status").select_option("failed")
    expect(page.locator(".failure:visible")).to_have_count(3)


def test_a_link_lands_with_its_scenario_promise_and_status_in_view(visit):
    heading = visit("#some-rows-fail-row-1", **sized(390)).locator("#some-rows-fail-row-1 > summary")
    expect(heading).to_be_in_viewport(ratio=1)
    for words in ("A dropped connection repeats nothing", "Some rows fail (one two)", "Passed"):
        expect(heading).to_contain_text(words, use_inner_text=True)
    promise = visit("#a-second-turn", **sized(390)).locator(".within:visible")
    expect(promise).to_contain_text("The reader sees what the model said")
    expect(promise).to_be_in_viewport(ratio=1)


def test_the_rerun_command_is_copied(visit):
    page = visit()
    page.locator("#finding_1").get_by_role("button", name="Copy").click()
    page.get_by_role("searchbox").press("ControlOrMeta+v")
    expect(page.get_by_role("searchbox")).to_have_value("behave features/trouble.feature:5")


def test_a_word_is_explained_where_it_is_met_and_can_be_searched(visit):
    page = visit(**sized(390))
    page.locator("#a-short-answer .word", has_text="tokens").click()
    expect(page.get_by_role("note")).to_contain_text("counts text")
    expect(page.get_by_role("note")).to_be_in_viewport(ratio=1)
    page.keyboard.press("Escape")
    for word in ("turn", "reader", "model", "backend", "cursor", "frame", "hydration", "reference pipeline"):
        page.get_by_role("searchbox").fill(word)
        expect(page.locator("#words dt:visible").get_by_text(word).first).to_be_visible()
