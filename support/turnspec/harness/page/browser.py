"""The machine's own Chromium. Playwright runs on a thread of its own, so that any thread can use it."""

import asyncio
import shutil
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from turnspec.harness.errors import CannotTell
from turnspec.harness.page.relay import Relay

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext

_Result = TypeVar("_Result")
_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_MAC_BROWSERS = ("Chromium", "Google Chrome")
_SHELLS = ("chromium-headless-shell", "chrome-headless-shell")  # they draw no window around the page
_OPTIONS = (
    "--disable-gpu",
    "--disable-quic",
    # Nothing may leave but by a profile's relay.
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
_START_SECONDS, _CLOSE_SECONDS = 120, 10


class PageTrouble(CannotTell):
    """The browser did not do what it was told."""


def find_browser() -> str | None:
    folders = ("/Applications", Path("~/Applications").expanduser())
    on_a_mac = [f"{folder}/{name}.app/Contents/MacOS/{name}" for name in _MAC_BROWSERS for folder in folders]
    return next(filter(None, map(shutil.which, [*_BROWSERS, *on_a_mac])), None)


class Browser:
    def __init__(self, permits: Callable[[str], bool], seconds: float) -> None:
        """It reaches only the hosts that it `permits`, and nothing that it does may outlast the `seconds`."""
        try:
            from playwright.async_api import Error, async_playwright  # noqa: PLC0415 - an extra
        except ImportError as error:
            raise CannotTell("Checking a page needs Playwright: pip install playwright") from error
        self.permits, self.seconds, self._error = permits, seconds, Error
        self._relays: list[Relay] = []
        self._loop = asyncio.SelectorEventLoop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._playwright = self.run(async_playwright().start(), _START_SECONDS)
        program = next(filter(None, map(shutil.which, _SHELLS)), None) or find_browser()
        launch = self._playwright.chromium.launch(executable_path=program, args=_OPTIONS, handle_sigint=False)
        try:
            self._chromium = self.run(launch, _START_SECONDS)
        except PageTrouble as trouble:
            self.close()
            raise CannotTell(
                "Checking a page needs Chromium or Chrome. Install either, or run `playwright install "
                f"chromium`. {trouble}"
            ) from trouble

    def run(self, work: Awaitable[_Result], seconds: float | None = None) -> _Result:
        limit = seconds or self.seconds
        try:
            return asyncio.run_coroutine_threadsafe(asyncio.wait_for(work, limit), self._loop).result()
        except TimeoutError as error:
            raise PageTrouble(f"The page did not respond for {limit:g} s.") from error
        except self._error as error:
            raise PageTrouble(f"The browser said: {error.message.splitlines()[0]}") from error

    def soon(self, function: Callable[[], object]) -> None:
        self._loop.call_soon_threadsafe(function)

    async def new_profile(self) -> tuple["BrowserContext", Relay]:
        """It has cookies, a cache and six connections to a host of its own, as one person's browser has."""
        self._relays.append(relay := Relay(self.permits))
        context = await self._chromium.new_context(
            proxy={"server": await relay.start(), "bypass": "<-loopback>"},
            viewport={"width": 1100, "height": 720},
            reduced_motion="reduce",
        )
        context.set_default_timeout(0)
        await context.add_init_script(path=Path(__file__).with_name("observer.js"))
        return context, relay

    def close(self) -> None:
        """The loop is left idle, so that a thread which still uses a tab gets an error and does not hang."""
        with suppress(PageTrouble):
            self.run(self._playwright.stop(), _CLOSE_SECONDS)  # which ends its browser
        for relay in self._relays:
            self.soon(relay.close)
