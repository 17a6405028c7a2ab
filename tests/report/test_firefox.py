"""One walk through the page in Firefox, over what differs most between browsers."""

import shutil

from tests.report.conftest import go_without
from tests.report.firefox import firefox
from turnspec.report.files import write_pages

BACKSPACE, HOME = "\ue003", "\ue011"
TITLES = "all('h4').filter((each) => each.checkVisibility()).map((each) => each.innerText).join()"
OPEN_THE_FRAMES = """new Promise((resolve) => {
  const fold = document.querySelector('#a-short-answer .raw');
  new MutationObserver(() => resolve(fold.innerText)).observe(fold, { childList: true });
  fold.open = true;
})"""


def test_search_replay_folds_and_the_theme_work(run, tmp_path):
    program = shutil.which("firefox-esr") or go_without("This test needs firefox-esr on PATH.")
    results = run.results
    results.scenarios[0].evidence.turns[0].frames *= 40  # enough to be packed
    page = write_pages(results, tmp_path / "report")
    with firefox(program, tmp_path) as browser:
        browser.open(f"{page.as_uri()}#a-second-turn", width=500)
        assert browser.value_of("document.documentElement.scrollWidth <= innerWidth")
        place = browser.value_of("scrollY")
        browser.type("/")
        assert browser.value_of("scrollY") == place > 0
        browser.type("welsh?")
        assert browser.value_of(TITLES) == "An answer in another language"
        browser.type(BACKSPACE * 6)
        assert abs(browser.value_of("scrollY") - place) < 2

        browser.value_of("document.querySelector('#a-second-turn .scrubber input').focus()")
        browser.type(HOME)
        assert browser.value_of("document.querySelector('#a-second-turn .message').innerText") == "Let me"
        assert '"delta_content": " nine"' in browser.value_of(OPEN_THE_FRAMES)

        browser.value_of("form.elements.theme.click()")
        browser.reload()
        assert browser.value_of("getComputedStyle(document.body).backgroundColor") == "rgb(17, 19, 22)"
        assert browser.complaints == []
