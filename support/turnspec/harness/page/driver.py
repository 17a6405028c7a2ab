"""A reader's acts, on a page."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

import httpx

from turnspec.harness.drivers.driver import Driver, Run, Translator
from turnspec.harness.drivers.narrator import Narrator
from turnspec.harness.errors import BrokenPromise, NotChecked
from turnspec.harness.history.facts import Exchange
from turnspec.harness.page import watching
from turnspec.harness.page.browser import PageTrouble
from turnspec.harness.page.rendering import match
from turnspec.harness.page.site import Site
from turnspec.harness.page.tab import Screen, Tab
from turnspec.harness.page.watching import PageStream, PageTurn
from turnspec.protocol import Response
from turnspec.replay import Say

_CHECKABLE = frozenset(
    {"history", "retries", "cancel", "store", "partial-answers", "background", "resume", "replay", "restart"}
    | {"durable-streams", "private-errors", "silence-limit", "trimming"}
)
# In a turn. How soon more is drawn says more of the machine than of the page.
_MOST_CHARACTERS, _MOST_DELTAS = 100_000, 2000
_MOST_AT_ONCE = 4  # turns. More tabs would wait for this machine's processor, and not for the backend.


@dataclass
class _Conversation:
    tabs: list[Tab]  # the first has a profile of its own, and the others are beside it
    turns: list[PageTurn] = field(default_factory=list)
    is_stale: bool = False  # its tab has not been loaded since the backend was started again
    spare: Tab | None = None  # for reopening it
    reopened: Screen | None = None  # since the reader last did anything


class PageDriver(Driver):
    """A conversation is a tab. It is stored if its address, opened again, brings it back."""

    transport = "page"
    carries = frozenset()
    capabilities = frozenset({"history"})
    controls: ClassVar[Mapping[str, Any]] = {}  # the [page] table
    permits: ClassVar[Callable[[str], bool]]  # the hosts that the page may reach
    reopens: ClassVar[bool] = False

    def __init__(self, http: httpx.Client, routes: Mapping[str, str], body: Mapping[str, Any]) -> None:
        super().__init__(http, routes, body)
        self._site: Site | None = None
        self._conversations: dict[str, _Conversation] = {}

    @classmethod
    def can_check(cls, capability: str) -> bool:
        return capability in _CHECKABLE and (capability != "cancel" or "stop" in cls.controls)

    @property
    def site(self) -> Site:
        self._site = self._site or Site(self.http, self.controls, type(self).permits)
        return self._site

    def turn_of(self, run: Run) -> PageTurn:
        """It has the `tab` where its reader is, and can `read` its answer on any screen."""
        for turn in self._conversations.get(run.thread_id, _Conversation([])).turns:
            if turn.run is run:
                return turn
        raise NotChecked("On a page, a reader can reach only a conversation that has begun.")

    def another_tab(self, run: Run) -> Tab:
        """A blank one, in the browser of the run's reader. It lasts as long as the conversation."""
        tabs = self._conversations[run.thread_id].tabs
        tabs.append(Tab(self.site.browser, self.site.controls, beside=tabs[0]))
        return tabs[-1]

    def ready(self) -> None:
        self.site.discard_loaded_tabs()
        self.site.sign_in()
        for conversation in self._conversations.values():
            conversation.is_stale, conversation.reopened = True, None

    def close(self) -> None:
        super().close()
        if site := self._site:
            self._site = None
            site.browser.close()

    def submit(self, run: Run) -> None:
        _require_a_playable_size(run)
        turns = (turn for each in self._conversations.values() for turn in each.turns)
        if sum(not (turn.is_over or turn.tab.was_left) for turn in turns) >= _MOST_AT_ONCE:
            raise NotChecked(f"On a page, the suite plays no more than {_MOST_AT_ONCE} turns at once.")
        tab, conversation = self._tab_to_ask_in(run), self._conversations[run.thread_id]
        # A failure can lock the box for good, and only the first such wait is waited out in full.
        has_failed = any(turn.model_state == watching.FAILED for turn in conversation.turns[-1:])
        seconds = watching.TOLD_SECONDS if has_failed and self.site.has_locked else self.site.patience
        if not (before := tab.wait(lambda screen: screen.draft is not None, seconds)):
            if any(not turn.is_over for turn in conversation.turns):
                raise NotChecked("The page takes no question during an answer.")
            self.site.has_locked = True
            raise BrokenPromise("The page has no box to ask the next question in.", kind="no box")
        tab.network.received()
        self._send(turn := PageTurn(run, tab, before), run.request.prompt or "")
        conversation.turns.append(turn)
        conversation.reopened = None

    def stream(self, run: Run) -> httpx.Request:
        turn = self.turn_of(run)
        return self._watch(turn, turn.tab)

    def translator(self, run: Run) -> Translator:
        return watching.translator(run)

    def resume(self, run: Run, cursor: str) -> httpx.Request:  # noqa: ARG002 - a page starts over
        """A reader who has left loads the page again. Any other opens it in a second tab."""
        turn = self.turn_of(run)
        tab = turn.tab if turn.tab.was_left else self.another_tab(run)
        self.site.load_again(tab, turn.tab.address)
        return self._watch(turn, tab)

    def cancel(self, run: Run) -> None:
        """Once a turn is over there is nothing to press."""
        turn, stop = self.turn_of(run), self.site.controls["stop"]
        self._conversations[run.thread_id].reopened = None

        def has_pressed(_: Screen) -> bool:
            with suppress(PageTrouble):  # it may go at any moment
                if turn.tab.read("(stop) => turnspec.all(stop).length", stop):
                    turn.tab.click(stop, self.site.patience / 2)
                    turn.is_stopped = True
            return turn.is_stopped

        if not turn.tab.wait(lambda screen: turn.is_over or has_pressed(screen), self.site.patience / 2):
            raise NotChecked("The page has no Stop control at this moment.")

    def stored(self, run: Run) -> Response | None:
        turn, tell = self.turn_of(run), Narrator(run)
        if not (reading := turn.read(screen := self._reopened(turn))) or screen.is_busy:
            return None
        said, rest = reading.answer
        return tell.response(tell.say(said + rest if turn.model_state == watching.FINISHED else said))

    def reopen(self, run: Run) -> list[Exchange]:
        turns = self._conversations[run.thread_id].turns
        written = [text for turn in turns for text in (turn.run.request.prompt or "", *turn.replies)]

        def as_written(shown: str) -> str:
            return next((text for text in written if shown and match(shown, text) == (text, "")), shown)

        exchanges: list[list[str]] = []
        for kind, text in self._reopened(self.turn_of(run)).lines:
            if kind == "question":
                exchanges.append([text])
            elif kind == "answer" and exchanges:
                exchanges[-1].append(text)
        return [Exchange(as_written(asked), as_written("\n".join(told))) for asked, *told in exchanges]

    def forget(self, run: Run) -> None:
        if conversation := self._conversations.pop(run.thread_id, None):
            with suppress(PageTrouble):
                for tab in conversation.tabs[1:]:
                    tab.close()
            self.site.give_back(conversation.tabs[0])

    def _tab_to_ask_in(self, run: Run) -> Tab:
        if not ((conversation := self._conversations.get(run.thread_id)) and conversation.turns):
            self.forget(run)
            self._conversations[run.thread_id] = _Conversation([tab := self.site.new_conversation()])
            return tab
        tab = (last := conversation.turns[-1]).tab
        if tab.was_left or conversation.is_stale or not last.is_over:
            if not self.reopens:
                raise NotChecked(
                    "This needs a page that brings a conversation back when it is loaded (store)."
                )
            tab = tab if tab.was_left or last.is_over else self.another_tab(run)
            self._load_conversation(tab, last)
            conversation.is_stale = False
        return tab

    def _send(self, turn: PageTurn, prompt: str) -> None:
        tab, box = turn.tab, self.site.controls["box"]
        tab.fill(box, prompt)
        if (tab.look().draft or "").strip() != prompt.replace("\r\n", "\n").strip():
            tab.fill(box, "")
            raise NotChecked("The page's box does not take this text as it is.")
        if self.site.send(tab):
            return
        if turn.before.is_busy:
            raise NotChecked("The page takes no question during an answer.")
        raise BrokenPromise("The page does not send the question, which stays in its box.", kind="not sent")

    def _watch(self, turn: PageTurn, tab: Tab) -> httpx.Request:
        opener = partial(PageStream, site=self.site, turn=turn, tab=tab)
        return httpx.Request("GET", turn.tab.address, extensions={"open_stream": opener})

    def _load_conversation(self, tab: Tab, turn: PageTurn) -> Screen:
        screen = self.site.load_again(tab, turn.tab.address)
        return screen if turn.read(screen) else tab.wait(turn.read, self.site.grace / 4) or tab.look()

    def _reopened(self, turn: PageTurn) -> Screen:
        """Loading a page is slow, so what it showed is used again if that had the turn's whole answer."""
        conversation = self._conversations[turn.run.thread_id]
        screen = conversation.reopened
        if not (screen and not screen.is_busy and (reading := turn.read(screen)) and reading.is_whole):
            conversation.spare = conversation.spare or self.another_tab(turn.run)
            conversation.reopened = screen = self._load_conversation(conversation.spare, turn)
        return screen


def _require_a_playable_size(run: Run) -> None:
    prompt = run.request.prompt or ""
    said = [(part, reply) for reply in run.scripted for part in reply.parts if isinstance(part, Say)]
    if not prompt.strip() or len(prompt) + sum(len(part.text) for part, _ in said) > _MOST_CHARACTERS:
        raise NotChecked(f"On a page, the suite plays only turns of 1 to {_MOST_CHARACTERS:,} characters.")
    at_once = (part for part, reply in said if not (part.delta_size or reply.deltas_per_second))
    if sum(len(part.text.split()) for part in at_once) > _MOST_DELTAS:
        raise NotChecked(f"On a page, the suite plays no burst of more than {_MOST_DELTAS:,} deltas.")
