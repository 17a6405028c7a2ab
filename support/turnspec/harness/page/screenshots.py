"""Pictures of a reader's tabs, for the report."""

from contextlib import suppress
from typing import TYPE_CHECKING

from turnspec.harness.outcome import Screenshot
from turnspec.harness.page.browser import PageTrouble
from turnspec.harness.page.inspecting import WORDS
from turnspec.harness.page.tab import Tab

if TYPE_CHECKING:
    from playwright.async_api import Page

_WORDS_OF_A_FRAME = """[
  document.documentElement.innerText,
  ...[...document.querySelectorAll("textarea, input:not([type=password], [type=hidden])")]
    .flatMap((box) => [box.value, box.placeholder]),
].join("\\n")"""


def screenshots_of(tab: Tab, most: int, seconds: float) -> list[Screenshot]:
    """Of this tab, and then of those beside it. One that is blank, or does not respond, gives none."""
    taken: list[Screenshot] = []

    async def take(own: "Page") -> None:
        pages = dict.fromkeys([own, *reversed(own.context.pages)])
        for page in [each for each in pages if each.url.startswith("http") and not each.is_closed()][:most]:
            devtools, before = await page.context.new_cdp_session(page), await _words(page)
            picture = await devtools.send("Page.captureScreenshot", {"format": "webp", "quality": 60})
            taken.append(Screenshot(webp=picture["data"], words=f"{before}\n{await _words(page)}"))
            await devtools.detach()

    with suppress(PageTrouble):
        tab.run(take, seconds)
    return taken


async def _words(page: "Page") -> str:
    texts = [await frame.evaluate(_WORDS_OF_A_FRAME) for frame in page.frames if frame.url]
    return "\n".join(map(str, [await page.evaluate(WORDS), *texts]))
