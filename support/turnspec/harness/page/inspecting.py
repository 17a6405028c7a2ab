"""All the words on a page, and whether it has frozen."""

import asyncio
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from turnspec.harness._waiting import until
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.page.tab import LOOK_SECONDS, Tab

if TYPE_CHECKING:
    from playwright.async_api import Page

FROZEN_SECONDS = 5  # of the processor's time, which other programs cannot add to
_STEADY_SECONDS, _RESTLESS_SECONDS = 0.5, 3
WORDS = """[
  turnspec.textOf(document.documentElement, "head, script, style, textarea, time"),
  ...turnspec.all("textarea, input:not([type=password])").map((box) => box.value),
].join("\\n").toWellFormed()"""


def words_on(tab: Tab) -> str:
    """A page that has frozen is closed, since it would hold up whatever came next."""

    async def read(page: "Page") -> str:
        reading = asyncio.ensure_future(page.evaluate(WORDS))
        began = None
        while not (await asyncio.wait([reading], timeout=2 * LOOK_SECONDS))[0]:
            # Chromium interrupts a running script to answer this.
            metrics = (await tab.devtools.send("Performance.getMetrics"))["metrics"]
            worked = next((each["value"] for each in metrics if each["name"] == "ThreadTime"), 0)
            if worked - (began := began or worked) > FROZEN_SECONDS:
                reading.cancel()
                await page.close()
                raise BrokenPromise(f"The page froze: it worked for over {FROZEN_SECONDS} s without a break.")
        return str(reading.result())

    return tab.run(read, 2 * tab.browser.seconds)


def await_words(tab: Tab, condition: Callable[[str], object], seconds: float) -> str:
    """The page's words, once they meet the condition and it has come to rest, or once time is up."""
    words, since = "", 0.0

    def is_met() -> object:
        nonlocal words
        return condition(words := words_on(tab))

    def is_at_rest() -> bool:
        nonlocal words, since
        if (now := words_on(tab)) != words:
            words, since = now, time.monotonic()
        return time.monotonic() - since > _STEADY_SECONDS

    if until(is_met, seconds, LOOK_SECONDS):
        since = time.monotonic()
        until(is_at_rest, _RESTLESS_SECONDS, LOOK_SECONDS)
    return words
