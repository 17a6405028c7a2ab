"""The product in a browser: signing in, and a tab for each new conversation."""

from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from math import ceil
from typing import TYPE_CHECKING, Any

import httpx

from turnspec.harness._credentials import is_opaque
from turnspec.harness.page.browser import Browser, PageTrouble
from turnspec.harness.page.tab import Screen, Tab
from turnspec.harness.secrets import SECRETS

if TYPE_CHECKING:
    from playwright.async_api import Page, Route

_SLOW_FACTOR = 6  # times the patience, to load a page
_SETTLED_SECONDS = 0.2  # a page may show its box before it has connected
_RESEND_SECONDS = 3
_LONGEST_GRACE = 40  # seconds, however patient a run that is being debugged
_SHORTEST_TOKEN = 16
_FEW, _AHEAD = 6, 3  # conversations, and tabs
_STORES = "local_storage,indexeddb"
_PASSWORD = "input[type=password]"  # noqa: S105 - a selector
# Beside a box of several lines, such a field is a setting, unless it is in a dialog over that box.
ASKS_FOR_A_PASSWORD = f"""turnspec.all('{_PASSWORD}').some((field) =>
  field.closest(':modal, [aria-modal], [role=dialog]') || !turnspec.all('textarea, [contenteditable]')[0])"""
_FIELD = "input:is([type=text], [type=email], [type=password], :not([type])):read-write"


class Site:
    def __init__(
        self, http: httpx.Client, controls: Mapping[str, Any], permits: Callable[[str], bool]
    ) -> None:
        """`controls` is the [page] table. The cookies and headers of `http` are the browser's too."""
        self.controls, self._http = dict(controls), http
        self._sign_in: list[str] = self.controls.pop("sign_in", [])  # which no page is told
        self.address = str(http.base_url).rstrip("/") + controls.get("path", "")
        self.patience = http.timeout.read or 0
        self.grace = min(self.patience, _LONGEST_GRACE)  # to wait for something that need never happen
        self.has_locked = False  # whether a box has been seen to stay locked after a failure
        self._has_lost_a_page = False
        self.browser = Browser(
            lambda host: host == http.base_url.host or permits(host), _SLOW_FACTOR * self.patience
        )
        self._idle: list[Tab] = []
        self._signed_in: Any = {}
        self._ahead: deque[Future[Tab]] = deque()
        self._loaders, self._begun = ThreadPoolExecutor(_AHEAD + 1), 0

    def sign_in(self) -> None:
        """Each later tab begins with the cookies and the storage that this leaves."""
        cookies = [
            {"name": each.name, "value": each.value or "", "url": str(self._http.base_url.join("/"))}
            for each in self._http.cookies.jar
        ]
        self._signed_in = {}
        tab = self.blank_tab()
        for key in sorted(self.controls.keys() - {"path", "labels"}):
            if not tab.read("(text) => CSS.supports(`selector(:is(${text}))`)", self.controls[key]):
                raise PageTrouble(f"page.{key} is not a CSS selector.")
        tab.run(lambda page: page.context.add_cookies(cookies))  # type: ignore[arg-type]
        if self._sign_in:
            tab.open(self.address)
            self._fill_in_the_form(tab)
        self._signed_in = tab.run(lambda page: page.context.storage_state(indexed_db=True))
        stored = (item for origin in self._signed_in["origins"] for item in origin["localStorage"])
        values = [each["value"] for each in (*self._signed_in["cookies"], *stored)]
        SECRETS.add_fields(values)
        SECRETS.add(*(each for each in values if is_opaque(each, _SHORTEST_TOKEN) and each[0] not in "{["))
        self.give_back(tab)

    def blank_tab(self) -> Tab:
        """A profile is used again for the sake of its cache, with nothing else left in it."""
        try:
            tab = self._idle.pop()
        except IndexError:
            tab = Tab(self.browser, self.controls)
            tab.run(self._send_headers)
        tab.run(partial(self._reset, tab))
        tab.relay.is_offline = False
        tab.dialogs.clear()
        return tab

    def new_conversation(self) -> Tab:
        """Loading is the slowest part, so in a long run the next few tabs are loaded meanwhile."""
        self._begun += 1
        while self._begun > _FEW and len(self._ahead) <= _AHEAD:
            self._ahead.append(self._loaders.submit(self._loaded_tab))
        with suppress(PageTrouble, IndexError):
            return self._ahead.popleft().result()
        return self._loaded_tab()

    def discard_loaded_tabs(self) -> None:
        while self._ahead:
            with suppress(PageTrouble):
                self.give_back(self._ahead.pop().result())

    def _loaded_tab(self) -> Tab:
        self.load(tab := self.blank_tab(), self.address)
        self.press_new(tab)
        if not tab.wait(lambda screen: not screen.texts("question"), self.patience):
            raise PageTrouble("The page opens on an earlier conversation. Name a control as page.new.")
        return tab

    def press_new(self, tab: Tab) -> None:
        if control := self.controls.get("new"):
            tab.close_notice()
            tab.click(control, self.patience)
            self._await_the_box(tab)

    def send(self, tab: Tab, seconds: float | None = None) -> bool:
        """Whether the page took what is in its box. If it was not ready, a person would try again."""
        before = tab.look()

        def has_taken_it(now: Screen) -> bool:
            is_there = (now.draft or "").strip() == (before.draft or "").strip()
            has_begun = now.times_busy > before.times_busy or now.texts("question") != before.texts(
                "question"
            )
            return has_begun or not is_there

        for attempt in range(ceil((seconds or self.patience) / _RESEND_SECONDS)):
            with suppress(PageTrouble):  # its button may be turned off
                if not (attempt and tab.network.is_posting):
                    tab.press_send(_RESEND_SECONDS)
            if tab.wait(has_taken_it, _RESEND_SECONDS):
                return True
        if "send" in self.controls and not before.texts("question"):  # so no failure has turned it off
            tab.press_send(_RESEND_SECONDS)  # which raises if there is no such button
        return False

    def load(self, tab: Tab, address: str) -> Screen:
        tab.open(address)
        return self._await_the_box(tab)

    def load_again(self, tab: Tab, address: str) -> Screen:
        """A restart may have signed the reader out, and a conversation that is gone may leave no box."""

        def has_loaded(screen: Screen) -> object:
            return screen.has_box() or tab.read(ASKS_FOR_A_PASSWORD)

        tab.open(address)
        # Only the first page that never has one is waited for in full.
        seconds = self.grace if self._has_lost_a_page else _SLOW_FACTOR * self.grace
        self._has_lost_a_page |= not tab.wait(has_loaded, seconds)
        if tab.read(ASKS_FOR_A_PASSWORD):
            tab.run(lambda page: page.context.add_cookies(self._signed_in["cookies"]))
            tab.open(address)
            tab.wait(Screen.has_box, seconds)
        return tab.wait(lambda _: True, self.grace / 2, _SETTLED_SECONDS) or tab.look()

    def give_back(self, tab: Tab) -> None:
        with suppress(PageTrouble):  # one that no longer responds is not used again
            if not tab.was_left:
                tab.leave()
            self._idle.append(tab)

    async def _reset(self, tab: Tab, page: "Page") -> None:
        """Playwright's way takes most of a second, so it is kept for a login that has more than cookies."""
        origin = str(self._http.base_url.join("/"))
        await tab.devtools.send("Storage.clearDataForOrigin", {"origin": origin, "storageTypes": _STORES})
        await page.evaluate("try { sessionStorage.clear() } catch {}")  # a tab that was never used has none
        if self._signed_in.get("origins"):
            await page.context.set_storage_state(self._signed_in)
        else:
            await page.context.clear_cookies()
            await page.context.add_cookies(self._signed_in.get("cookies", []))

    def _await_the_box(self, tab: Tab) -> Screen:
        seconds = self.browser.seconds
        if not tab.wait(Screen.has_box, seconds):
            raise PageTrouble(f"After {seconds:g} s, the page had no box that takes text. Check page.box.")
        return tab.wait(lambda _: True, self.grace / 2, _SETTLED_SECONDS) or tab.look()

    def _fill_in_the_form(self, tab: Tab) -> None:
        """A form may ask for one thing at a time."""
        values, seconds = [*self._sign_in], self.browser.seconds

        def kind() -> str:
            """A lone text field may be the chat's own box, which must never be given the password."""
            return _PASSWORD if len(self._sign_in) > len(values) == 1 else _FIELD

        def empty_fields(_: Screen) -> object:
            return tab.read("(kind) => turnspec.all(kind).some((it) => !it.value)", kind())

        async def fill(page: "Page") -> None:
            fields = await page.locator(kind()).filter(visible=True).all()
            # If there is a value for each, one that the form has filled in is replaced.
            for field in fields:
                if values and (len(fields) == len(self._sign_in) or not await field.input_value()):
                    await field.fill(values.pop(0))
            await page.keyboard.press("Enter")

        while values:
            if not tab.wait(empty_fields, seconds, _SETTLED_SECONDS):
                raise PageTrouble("The page has no form with a field for each value to sign in with.")
            tab.run(fill)
        if not tab.wait(lambda _: not tab.read(ASKS_FOR_A_PASSWORD), self.patience, _SETTLED_SECONDS):
            raise PageTrouble("The page still asks for a password after signing in. Check the values.")

    async def _send_headers(self, page: "Page") -> None:
        """To the product alone. Routing turns the cache off, so it is done only if there are any."""
        usual = {"accept", "accept-encoding", "connection", "user-agent"}

        def own() -> dict[str, str]:
            return {name: text for name, text in self._http.headers.items() if name not in usual}

        async def add(route: "Route") -> None:
            await route.continue_(headers=route.request.headers | own())

        if own():
            await page.context.route(lambda url: httpx.URL(url).netloc == self._http.base_url.netloc, add)
