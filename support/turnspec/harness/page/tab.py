"""One tab, as a person uses it. Every method blocks, and may be called from any thread."""

import json
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from turnspec.harness.page.browser import Browser, PageTrouble
from turnspec.harness.page.network import Network
from turnspec.harness.page.relay import Relay

if TYPE_CHECKING:
    from playwright.async_api import Dialog, Locator, Page

_Result = TypeVar("_Result")
LOOK_SECONDS = 0.25  # a change ends the wait sooner
_MOST_REDIRECTS = 3
_NOWHERE = "about:blank"
_HAS_NOTICE = """turnspec.all(":modal, [aria-modal=true]")
  .some((dialog) => ![...turnspec.within(dialog)].some((each) => each.matches(":read-write")))"""
_CLOSING_SECONDS = 3


class Screen(NamedTuple):
    lines: list[list[str]]  # in the page's order: "question", "answer" or "error", and its words
    is_busy: bool = False
    times_busy: int = 0  # since the page was loaded, however briefly
    draft: str | None = None  # what is in the box, if there is one that takes text
    address: str = ""

    def has_box(self) -> bool:
        """During an answer, a page may lock it."""
        return self.draft is not None or self.is_busy

    def texts(self, kind: str) -> list[str]:
        return [text for each, text in self.lines if each == kind]


class Tab:
    def __init__(self, browser: Browser, selectors: dict[str, Any], beside: "Tab | None" = None) -> None:
        """A tab `beside` another shares its cookies, its storage and its connection."""
        self.browser, self.selectors = browser, selectors
        self.network = Network()
        self.dialogs: list[str] = []  # the words of each alert, which is dismissed
        context, relay = (beside.page.context, beside.relay) if beside else browser.run(browser.new_profile())
        self.relay: Relay = relay
        self.page: Page = browser.run(context.new_page())
        self._left_at = ""
        self.run(self._listen)

    @property
    def was_left(self) -> bool:
        return self.page.url == _NOWHERE

    @property
    def address(self) -> str:
        """Where it is, or where it was before it was left."""
        return self._left_at if self.was_left else self.page.url

    def run(self, function: "Callable[[Page], Awaitable[_Result]]", seconds: float | None = None) -> _Result:
        """For whatever else Playwright's async API can do: `tab.run(lambda page: page.go_back())`."""

        async def on_its_thread() -> _Result:
            return await function(self.page)

        return self.browser.run(on_its_thread(), seconds)

    def evaluate(self, script: str, argument: Any = None) -> Any:
        return self.run(lambda page: page.evaluate(script, argument))

    def read(self, script: str, argument: Any = None) -> Any:
        """As `evaluate`, for a script that may be run again if the page goes to another address meanwhile."""
        for _ in range(_MOST_REDIRECTS):
            began = time.monotonic()
            try:
                return self.evaluate(script, argument)
            except PageTrouble:
                if time.monotonic() - began >= self.browser.seconds:
                    raise
            self.run(lambda page: page.wait_for_load_state("domcontentloaded"))
        return self.evaluate(script, argument)

    def open(self, address: str) -> None:
        """Loads it, even if the tab is there already."""
        if self.page.url.partition("#")[0] == address.partition("#")[0]:
            self.leave()
        if self.address:
            self._go(address)
        else:  # a link from nowhere would not carry the strictest cookies
            self.run(lambda page: page.goto(address, wait_until="domcontentloaded"))

    def leave(self) -> None:
        self._left_at = self.address
        self._go(_NOWHERE)

    def close(self) -> None:
        self.run(lambda page: page.close())

    def cut_connections(self) -> None:
        """New ones can be made at once, unless `relay.is_offline` has been set."""
        self.browser.soon(self.relay.cut)

    def close_notice(self) -> None:
        """A modal dialog with nothing to type in, such as the news of a release, keeps the keyboard."""
        if self.read(_HAS_NOTICE):
            self.run(lambda page: page.keyboard.press("Escape"))
            self.wait(lambda _: not self.read(_HAS_NOTICE), _CLOSING_SECONDS)

    def fill(self, selector: str, text: str) -> None:
        self.close_notice()
        self.run(lambda _: self._visible(selector).fill(text))

    def press_send(self, seconds: float | None = None) -> None:
        if "send" in self.selectors:
            self.click(self.selectors["send"], seconds)
        else:
            self.run(lambda _: self._visible(self.selectors["box"]).press("Enter"))

    def click(self, selector: str, seconds: float | None = None) -> None:
        timeout = 1000 * (seconds or self.browser.seconds)
        self.run(lambda _: self._visible(selector).click(timeout=timeout))

    def look(self, seconds: float = 0) -> Screen:
        """The page as it is now, or once it has changed, if that is within the `seconds`."""
        given = [self.selectors, 1000 * seconds]
        return Screen(**json.loads(self.read("(given) => turnspec.look(...given)", given)))

    def wait(self, condition: Callable[[Screen], object], seconds: float, steady: float = 0) -> Screen | None:
        """Until the condition holds, and for `steady` seconds nothing has changed or been requested."""
        since, last = (began := time.monotonic()), None
        while True:
            now, screen = time.monotonic(), self.look(min(LOOK_SECONDS, steady or 1) if last else 0)
            if screen != last or self.network.is_loading:
                since, last = time.monotonic(), screen
            is_late = now - began > seconds
            if condition(screen) and (time.monotonic() - since >= steady or is_late):
                return screen
            if is_late:
                return None

    def _go(self, address: str) -> None:
        """As by a link. An address that is typed costs a new process, and all that the old one compiled."""

        async def go(page: "Page") -> None:
            async with page.expect_navigation(wait_until="domcontentloaded"):
                await page.evaluate("(address) => void setTimeout(() => location.replace(address))", address)

        self.run(go)

    def _visible(self, selector: str) -> "Locator":
        return self.page.locator(f"css={selector}").filter(visible=True).last

    async def _listen(self, page: "Page") -> None:
        async def dismiss(dialog: "Dialog") -> None:
            if dialog.type == "beforeunload":
                await dialog.accept()
            else:
                self.dialogs.append(dialog.message)
                await dialog.dismiss()

        page.on("dialog", dismiss)
        self.devtools = await page.context.new_cdp_session(page)
        await self.network.listen(self.devtools)
