"""Holds the page of examples/ai-sdk to what its owner must learn from it. `make test-examples` runs this."""

import re
import shutil

from playwright.sync_api import expect, sync_playwright

MOST_PRINTED_PAGES = 15
TALLEST_EVIDENCE = 2000


def expect_a_verdict_to_act_on(file):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 390, "height": 700})
        page.set_default_timeout(120_000)
        page.goto(file.as_uri())
        worst = page.locator(".ranking li").first
        expect(worst).to_contain_text(re.compile("Critical.*process crashes"))
        expect(worst.get_by_role("link").first).to_be_in_viewport(ratio=1)
        expect(page.locator(".ranking li", has_text="crashes")).to_have_count(1)
        for error, advice in [
            ("TypeError: terminated", "unhandled rejection"),
            ("reasoning", "leave out reasoning"),
        ]:
            findings = page.locator(".finding", has=page.locator(".at-fault", has_text=error))
            expect(findings.locator(".mend", has_text=advice).first).to_be_visible()
        # The server logs this one's error only after it has closed the stream, so the log may lack it.
        restart = page.locator(".finding", has_text="A restart loses the answer")
        expect(restart.locator(".mend")).to_contain_text("whose process is gone")
        assert len(re.findall(rb"/Type /Page\b", page.pdf())) <= MOST_PRINTED_PAGES
        page.evaluate("document.querySelectorAll('.row, .evidence').forEach((each) => { each.open = true; })")
        page.locator(".evidence > .packed").first.wait_for(state="detached")
        heights = page.eval_on_selector_all(".evidence", "all => all.map((each) => each.offsetHeight)")
        assert 0 < max(heights) < TALLEST_EVIDENCE
