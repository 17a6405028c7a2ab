"""Which screenshots a report keeps, and that none shows a secret."""

from base64 import b64decode

import httpx
import pytest

from tests.report.conftest import go_without
from tests.report.evidence import KEY
from tests.report.made import results_of, scenario
from turnspec.harness.outcome import Evidence, Outcome, Screenshot
from turnspec.harness.page.browser import find_browser
from turnspec.harness.page.screenshots import screenshots_of
from turnspec.harness.page.site import Site
from turnspec.harness.secrets import Secrets
from turnspec.report._excerpt import excerpts_of, thin_out_screenshots
from turnspec.report._page import render_page
from turnspec.report.results import Excerpt
from turnspec.report.text import Censor


def excerpt_of(*screenshots):
    outcome = Outcome(status="passed", evidence=Evidence(screenshots=[*screenshots]))
    return excerpts_of([outcome], Censor(Secrets(KEY)))[0]


def pictured(name, rule, status="passed", size=4, **fields):
    return scenario(name, rule, status, evidence=Excerpt(screenshots=["A" * size]), **fields)


def kept_of(*scenarios):
    thin_out_screenshots([*scenarios])
    return [each.name for each in scenarios if each.evidence.screenshots]


@pytest.fixture(scope="module")
def tab():
    if not find_browser():
        go_without("Screenshots need Chromium.")
    site = Site(httpx.Client(base_url="http://page.test", timeout=60), {}, lambda _: False)
    yield site.blank_tab()
    site.browser.close()


def test_a_page_that_shows_a_secret_anywhere_gives_no_screenshot(tab):
    pages = {
        "harmless": f"<p>Hello</p><script>const key = '{KEY}'</script><input type=password value='{KEY}'>",
        "split": f"<p>{''.join(f'<b>{each}</b>' for each in KEY)}</p>",
        "box": f"<input value='{KEY}'>",
        "placeholder": f"<textarea placeholder='{KEY}'></textarea>",
        "frame": f"<iframe srcdoc='{KEY}'></iframe>",
        "shadow": f"<p id=p></p><script>p.attachShadow({{mode: 'open'}}).append('{KEY}')</script>",
    }

    async def serve(route):
        await route.fulfill(content_type="text/html", body=pages[route.request.url.rpartition("/")[2]])

    tab.run(lambda page: page.route("http://page.test/*", serve))
    excerpts = {}
    for name in pages:
        tab.run(lambda page, name=name: page.goto(f"http://page.test/{name}"))
        excerpts[name] = excerpt_of(*screenshots_of(tab, 1, 60))
    assert b64decode(excerpts.pop("harmless").screenshots[0])[8:12] == b"WEBP"
    assert {name: (each.screenshots, each.screenshots_withheld) for name, each in excerpts.items()} == (
        dict.fromkeys(excerpts, ([], 1))
    )


def test_the_words_of_a_screenshot_are_never_written():
    screenshot = Screenshot(webp="AAAA", words="Dear reader")
    written = [Evidence(screenshots=[screenshot]).model_dump_json(), excerpt_of(screenshot).model_dump_json()]
    assert [("AAAA" in text, "Dear reader" in text) for text in written] == [(True, False)] * 2


def test_every_failure_and_all_the_happy_path_are_pictured_and_any_other_promise_once():
    happy = [pictured(name, "Answers", feature="happy_path") for name in ("h1", "h2")]
    others = [pictured("s1", "Stops"), pictured("s2", "Stops"), pictured("k1", "Keeps")]
    failures = [pictured(name, "Keeps", "failed") for name in ("k2", "k3")]
    assert kept_of(*happy, *others, *failures) == ["h1", "h2", "s1", "k2", "k3"]


@pytest.mark.parametrize(("size", "most"), [(4, 100), (100_000, 30)])
def test_there_are_limits_and_failures_come_first(size, most):
    passes = [pictured(f"p{number}", f"Promise {number}", size=size) for number in range(150)]
    kept = kept_of(*passes, pictured("last", "Stops", "failed", size))
    assert (len(kept), kept[-1]) == (most, "last")


def test_a_finding_shows_its_screenshot_or_says_why_not():
    withheld = scenario("b", "Keeps", evidence=Excerpt(screenshots_withheld=1))
    findings = render_page(results_of(pictured("a", "Stops", "failed"), withheld)).partition('id="findings"')[
        2
    ]
    findings = findings.partition("</section>")[0]
    assert findings.count('src="data:image/webp;base64,AAAA"') == 1
    assert findings.count("a secret was on the page") == 1
