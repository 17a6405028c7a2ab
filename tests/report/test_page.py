"""The page, in Chromium."""

import pytest
from playwright.sync_api import expect

PHONE = {"width": 360, "height": 740}
DESK = {"width": 1360, "height": 900}
UNFOLD = "document.querySelectorAll('details').forEach((details) => { details.open = true; })"


def examples_shown(page):
    return page.locator("h4:visible").all_inner_texts()


def test_the_verdict_comes_first_and_leads_to_what_broke(visit):
    page = visit()
    verdict = page.get_by_role("region", name="Verdict")
    expect(verdict.get_by_role("heading")).to_have_text(
        "2 of 6 checked promises broken, 1 more known to be broken"
    )
    expect(verdict.locator("p.subject, .facts")).to_contain_text(
        ["Sample backend, storing in SQLite", "2 errors"]
    )
    verdict.get_by_role("link", name="Text stays text").click()
    expect(page.get_by_role("heading", name="2 Broken: Text stays text")).to_be_in_viewport()


def test_the_readme_beside_the_features_introduces_them(visit):
    preface = visit().locator(".preface")
    expect(preface).to_have_text("A turn is one question with its answer.")
    expect(preface.locator("b")).to_have_text("turn")


def test_a_failure_is_told_in_plain_words(visit):
    failure = visit().locator("#a-word-is-repeated .failure")
    expect(failure).to_contain_text("Finding 1: Broken: A dropped connection repeats nothing")
    expect(failure.locator("del")).to_have_text(["nine"])
    expect(failure.locator("ins")).to_have_text(["train", "ten"])
    expect(failure.locator(".event")).to_contain_text('"delta_content": " ten"')
    expect(failure.locator(".command")).to_have_text("behave features/trouble.feature:5")
    expect(failure.get_by_text("AssertionError")).to_be_hidden()
    failure.get_by_text("Traceback", exact=True).click()
    expect(failure.get_by_text("AssertionError")).to_be_visible()


def test_each_status_has_its_own_words_and_shape(visit):
    page = visit("?unsupported=shown")
    words = {
        "a-short-answer": "Passed",
        "the-store-cannot-be-seen": "Passed, 1 step not checked",
        "a-word-is-repeated": "Failed",
        "a-known-fault": "Expected failure",
        "a-worker-is-killed": "Unsupported",
        "a-hook-fails": "Error",
        "left-for-later": "Not run",
    }
    badges = [page.locator(f"#{example} > header .badge") for example in words]
    assert [badge.inner_text() for badge in badges] == list(words.values())
    assert len({page.inner_html(badge.locator("use").get_attribute("href")) for badge in badges}) == len(
        words
    )
    expect(page.locator("#the-store-cannot-be-seen")).to_contain_text(
        "Not checked: the store is out of reach"
    )


def test_evidence_shows_the_conversation_and_the_timeline(visit):
    example = visit().locator("#a-short-answer")
    expect(example.locator(".prompt, .reply > *")).to_have_text(
        [
            "When does the train leave?",
            "The timetable will say.",
            'Calls readFile {"filePath": "times.txt"}',
            "Result from readFile 09:00 Leeds",
            "The train leaves at nine",
            "Completed gpt-5-mini, scripted 42 tokens in, 9 out",
        ]
    )
    expect(example.locator(".lanes > span")).to_have_text(["Model", "Agent", "Reader", "Backend", "Store"])
    expect(example.locator(".moments li")).to_contain_text(["asks for readFile", "Held", "drops", "killed"])
    expect(example.locator(".frames:visible")).to_have_count(0)
    example.get_by_text("What the model was sent").click()
    expect(example.locator(".frames:visible")).to_contain_text('"input"')


def test_measures_are_drawn_against_their_budgets(visit):
    measures = visit().locator(".measures li")
    expect(measures).to_contain_text(
        ["1,500 bytes, within the budget of 6,000", "900 bytes, over the budget of 600"]
    )
    assert [bar.get_attribute("style") for bar in measures.locator(".bar").all()] == [
        "--used:25.0%;--budget:100.0%",
        "--used:100.0%;--budget:66.7%",
    ]


def test_the_contents_lead_to_promises_and_conditions(visit):
    page = visit()
    contents = page.get_by_role("navigation")
    contents.get_by_text("When things go wrong").click()
    contents.get_by_role("link", name="Every turn is stored").click()
    expect(page.get_by_role("heading", name="Every turn is stored")).to_be_in_viewport()
    contents.get_by_role("link", name="TC-HP-01").click()
    expect(page.get_by_role("heading", name="A short answer")).to_be_in_viewport()


def test_every_link_has_one_target(visit):
    page = visit()
    ids = page.eval_on_selector_all("[id]", "all => all.map((each) => '#' + each.id)")
    links = page.eval_on_selector_all("a", "all => all.map((each) => each.getAttribute('href'))")
    assert len(ids) == len(set(ids))
    assert set(links) <= set(ids)


@pytest.mark.parametrize(
    ("fragment", "shown"),
    [
        ("#left-for-later", "#left-for-later"),
        ("#TC-HP-02", "#an-answer-in-another-language .rows"),
        ("#an-answer-in-another-language-row-2", "#an-answer-in-another-language-row-2 > .steps"),
    ],
)
def test_a_deep_link_unfolds_its_target(visit, fragment, shown):
    expect(visit(fragment).locator(shown)).to_be_in_viewport()


def test_an_outline_is_one_table_whose_rows_unfold(visit):
    outline = visit().locator("#an-answer-in-another-language")
    expect(outline.locator("td")).to_have_text(
        ["French", "Bonjour à tous", "Passed", "Welsh", "Bore da i chi", "Passed"]
    )
    outline.get_by_role("row", name="Welsh").get_by_role("link").click()
    expect(outline.locator(".reply .message:visible")).to_have_text("Bore da i chi")


def test_an_outline_that_failed_opens_at_the_row_that_failed(visit):
    expect(visit().locator("#some-rows-fail .row:visible > summary")).to_have_text(
        "Some rows fail (one three) Failed", use_inner_text=True
    )


def test_search_narrows_scenarios_rows_and_the_glossary(visit):
    page = visit()
    page.keyboard.press("/")
    page.keyboard.type("WELSH bore")
    assert examples_shown(page) == ["An answer in another language"]
    expect(page.locator("tr[data-status]:visible")).to_contain_text(["Welsh"])
    expect(page.get_by_role("status")).to_have_text("Found 1 scenario.")
    page.get_by_role("searchbox").fill("ctrl-c")
    assert examples_shown(page) == []
    expect(page.locator(".glossary dt:visible")).to_have_text("someone presses Ctrl-C")


def test_the_glossary_gives_each_sentence_an_example_that_leads_to_its_scenario(visit):
    page = visit()
    glossary = page.locator(".glossary")
    expect(glossary.locator("dt:has-text('the answer reads') + dd")).to_have_text(
        'Then the answer reads "The train leaves at nine"'
    )
    glossary.get_by_role("link", name="As in A second turn").click()
    expect(page.get_by_role("heading", name="A second turn")).to_be_in_viewport()


def test_status_and_tag_filters_combine_and_clear(visit):
    page = visit()
    everything = examples_shown(page)
    page.get_by_label("Status").select_option("error")
    assert examples_shown(page) == ["A sentence is misspelt", "A hook fails"]
    page.get_by_label("Tag").select_option("bad_hook")
    assert examples_shown(page) == ["A hook fails"]
    page.get_by_role("button", name="Clear").click()
    assert examples_shown(page) == everything


def test_a_link_to_something_filtered_out_clears_the_filter(visit):
    page = visit()
    page.get_by_label("Status").select_option("failed")
    page.locator(".map .passed").first.click()
    expect(page.locator("#a-short-answer")).to_be_in_viewport()


def test_the_scrubber_steps_through_the_stream_by_keyboard(visit):
    example = visit().locator("#a-second-turn")
    first_reply = example.locator(".turn").first.locator(".message:visible, .tool b:visible")
    slider = example.get_by_role("slider")
    seen = []
    for key in ["Home", *["ArrowRight"] * 3]:
        slider.press(key)
        seen.append(first_reply.all_inner_texts())
    assert seen == [
        ["Let me"],
        ["Let me look."],
        ["Let me look.", "readFile", "readFile", "At"],
        ["Let me look.", "readFile", "readFile", "At nine."],
    ]
    slider.press("ArrowRight")
    expect(slider).to_have_attribute("aria-valuetext", "120 ms: The reader receives “Yes,”")
    expect(example.locator(".ending:visible")).to_have_count(1)
    slider.press("End")
    expect(example.locator(".ending:visible")).to_have_count(2)


def test_replay_plays_from_the_start_and_stops_at_the_end(visit):
    page = visit()
    page.clock.pause_at("2100-01-01")
    example = page.locator("#a-short-answer")
    example.get_by_role("button", name="Replay").click()
    page.clock.run_for(1600)
    expect(example.locator(".said.message:visible")).to_have_text("The train", use_inner_text=True)
    page.clock.run_for(6000)
    expect(example.locator(".said.message:visible")).to_have_text(
        "The train leaves at nine", use_inner_text=True
    )
    expect(example.get_by_role("button")).to_have_text("Replay")


def test_markup_from_the_model_stays_text_even_without_the_content_policy(visit):
    page = visit(bypass_csp=True)
    example = page.locator("#the-model-writes-markup")
    markup = "</script></pre>\"'><img src=x onerror="
    expect(example.locator(".prompt")).to_contain_text(markup)
    example.get_by_role("slider").press("ArrowLeft")
    expect(example.locator(".message:visible", has_text=markup)).to_have_count(1)
    expect(page.locator("img")).to_have_count(0)
    expect(page).to_have_title("2 of 6 checked promises broken, 1 more known to be broken · turnspec")


def test_it_reads_without_javascript(visit):
    page = visit(java_script_enabled=False)
    expect(page.get_by_role("searchbox")).to_be_hidden()
    expect(page.locator("#a-short-answer .reply .message")).to_be_visible()
    page.locator("summary", has_text="Welsh").click()
    expect(page.locator(".reply .message", has_text="Bore da i chi")).to_be_visible()


def test_the_theme_follows_the_system_until_it_is_switched_and_prints_light(visit):
    page = visit(color_scheme="dark")
    body, switch = page.locator("body"), page.get_by_role("button", name="light and dark")
    expect(body).to_have_css("background-color", "rgb(17, 19, 22)")
    switch.click()
    expect(body).to_have_css("background-color", "rgb(251, 250, 248)")
    page.reload()
    expect(body).to_have_css("background-color", "rgb(251, 250, 248)")
    switch.click()
    page.emulate_media(media="print")
    expect(body).to_have_css("color", "rgb(27, 29, 34)")
    expect(page.locator("form:visible, .scrubber:visible")).to_have_count(0)


def test_nothing_is_wider_than_a_phone(visit):
    page = visit(viewport=PHONE)
    page.evaluate(UNFOLD)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


@pytest.mark.parametrize(("scheme", "viewport"), [("light", DESK), ("dark", PHONE)])
def test_axe_finds_nothing_serious(visit, axe, scheme, viewport):
    page = visit(color_scheme=scheme, viewport=viewport)
    page.evaluate(UNFOLD)
    page.evaluate(axe)
    findings = page.evaluate("axe.run({ resultTypes: ['violations'] })")
    serious = {
        violation["id"]: [node["html"] for node in violation["nodes"][:3]]
        for violation in findings["violations"]
        if violation["impact"] in {"serious", "critical"}
    }
    assert serious == {}
    assert "color-contrast" in {rule["id"] for rule in findings["passes"]}
