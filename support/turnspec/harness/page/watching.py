"""A turn as it appears in a tab. Its frames are the words that are shown, and what is only received."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, cast

import httpx

from turnspec.harness._transports.allowance import UNLIMITED, Allowance, Tally
from turnspec.harness._transports.stream import BrokeOff, Chunk, Stream
from turnspec.harness.drivers.driver import Driver, Run, Translator
from turnspec.harness.drivers.narrator import Events, Narrator
from turnspec.harness.history.parts import RECEIVED
from turnspec.harness.page.browser import PageTrouble
from turnspec.harness.page.rendering import Match, match
from turnspec.harness.page.site import Site
from turnspec.harness.page.tab import LOOK_SECONDS, Screen, Tab
from turnspec.protocol import ItemDone, SSEFrame
from turnspec.replay import Reply, Say

# The events of its frames. The words that stay are all of the answer, as the page ends up with it.
SHOWN, STAYS = "shown", "stays"
FINISHED, STOPPED, FAILED = "finished", "stopped", "failed"
_KNOWN_BY = 60  # characters of a question
_MOST_RECEIVED = 8 * 1024 * 1024  # characters in a turn
# A page has no last frame. A turn is over once it has been idle so long: the less there is to come, the less.
_WHOLE_SECONDS, TOLD_SECONDS, _UNSURE_SECONDS = 0.05, 0.3, 1.5


class Reading(NamedTuple):
    answer: Match
    errors: list[str]
    is_whole: bool  # it has all of the model's latest reply


@dataclass(eq=False)
class PageTurn:
    run: Run
    tab: Tab
    before: Screen  # as the question was about to be sent
    is_stopped: bool = False
    is_over: bool = False

    @property
    def replies(self) -> list[str]:
        """What the model has set out to say in each call."""
        replies = (call.answer for call in self.run.model_calls() if isinstance(call.answer, Reply))
        return ["".join(part.text for part in each.parts if isinstance(part, Say)) for each in replies]

    @property
    def model_state(self) -> str:
        for call in self.run.model_calls()[-1:]:
            is_sound = isinstance(call.answer, Reply) and not (call.answer.fault or call.hung_up)
            return (FINISHED if is_sound else FAILED) if call.done.is_set() else "writing"
        return ""

    def read(self, screen: Screen) -> Reading | None:
        """What stands between its question and the next. None if the question is not there."""
        places = [at for at, (kind, _) in enumerate(screen.lines) if kind == "question"]
        own = [at for at in places if self._is_its_question(screen.lines[at][1])]
        earlier = self.before.texts("question")
        found = own[sum(map(self._is_its_question, earlier)) :] or places[len(earlier) :]
        if not found:
            return None
        part = Screen(screen.lines[found[0] : next((at for at in places if at > found[0]), None)])
        shown, replies = "\n".join(part.texts("answer")).strip(), self.replies
        if not (shown and replies):
            return Reading(Match("", shown), part.texts("error"), is_whole=False)
        matches = (match(shown, text) for text in dict.fromkeys([*reversed(replies), "".join(replies)]))
        best = min(matches, key=lambda each: len(each.rest))
        return Reading(best, part.texts("error"), bool(replies[-1]) and best.said.endswith(replies[-1]))

    def _is_its_question(self, text: str) -> bool:
        beginning = (self.run.request.prompt or "")[:_KNOWN_BY]
        return match(text, beginning).said == beginning


class PageStream(Stream):
    def __init__(
        self, driver: Driver, request: httpx.Request, patience: float, *, site: Site, turn: PageTurn, tab: Tab
    ) -> None:
        super().__init__(driver, request, patience)
        self._tally = Tally(Allowance(lambda: UNLIMITED))  # much of a page's traffic is no part of the turn
        self._site, self._turn = site, turn
        self._tab: Tab | None = tab
        self.keeps_the_tab = False  # once the turn is over, or if later steps look at the page

    def hang_up(self) -> None:
        """In mid-answer, the reader leaves the page."""
        with self._lock:
            tab, self._tab, self._hung_up = self._tab, None, True
        if tab and not self.keeps_the_tab:
            with suppress(PageTrouble):
                tab.leave()

    def lose_connection(self) -> None:
        if self._tab:
            self._tab.cut_connections()

    def _connect(self) -> None:
        self.status = 200

    def _chunks(self) -> Iterator[Chunk]:
        turn, told, room = self._turn, "", _MOST_RECEIVED
        stale, last, since = Counter(turn.before.texts("error")), None, 0.0
        needed = 0.0
        while tab := self._tab:
            try:
                state, screen = turn.model_state, tab.look(min(needed, LOOK_SECONDS))
            except PageTrouble as trouble:
                self._stop_if_hung_up()
                raise BrokeOff(str(trouble)) from trouble
            is_behind, received = tab.network.is_behind, tab.network.received()
            room -= sum(map(len, received))
            frames = [SSEFrame(line, RECEIVED) for line in received if room > 0]
            if (now := (screen, state, turn.is_stopped)) != last:
                last, since = now, time.monotonic()
                reading = turn.read(screen) or Reading(Match("", ""), [], is_whole=False)
                stale &= (errors := Counter(screen.texts("error")))
                news = [*filter(None, errors - stale)] or (reading.errors if state == FAILED else [])
                if len(said := reading.answer.said) > len(told) and said.startswith(told):
                    frames.append(SSEFrame(said[len(told) :], SHOWN))
                    told = said
                needed = self._idle_seconds(screen, state, reading, news)
            elif time.monotonic() - since >= needed and not is_behind:
                self.keeps_the_tab = turn.is_over = True
                yield Chunk([*frames, *self._ending(state, reading, news)])
                return
            yield Chunk(frames)

    def _idle_seconds(self, screen: Screen, state: str, reading: Reading, errors: list[str]) -> float:
        turn, grace = self._turn, self._site.grace
        if screen.is_busy and errors and state == FAILED:  # it may be about to try again, or be stuck
            return TOLD_SECONDS if self._site.has_locked else grace / 4
        if screen.is_busy or (state == "writing" and not (turn.is_stopped or errors)):
            return float("inf")
        if reading.is_whole and state == FINISHED:
            return _WHOLE_SECONDS
        if turn.is_stopped or (errors and state == FAILED):
            return TOLD_SECONDS
        # Until the model is done, a notice may be about something else, and words may be a placeholder.
        has_worked = any(reading.answer) or errors or screen.times_busy > turn.before.times_busy
        return _UNSURE_SECONDS if has_worked and state in {FINISHED, FAILED} else grace / 2

    def _ending(self, state: str, reading: Reading, errors: list[str]) -> list[SSEFrame]:
        """After a stop or a failure, words that are not the model's are the product's way of saying so."""
        (said, rest), is_answered = reading.answer, reading.is_whole and state == FINISHED
        if self._turn.is_stopped and not is_answered:
            return [SSEFrame(said, STAYS), SSEFrame("(the page is idle)", STOPPED)]
        if (errors and not is_answered) or (rest and state == FAILED):
            return [SSEFrame(said, STAYS), SSEFrame("\n".join([*errors, rest]).strip(), FAILED)]
        return [SSEFrame(said + rest, STAYS), SSEFrame("(the page is idle)", FINISHED)]

    def _close(self) -> None:
        """The tab stays, for the next question."""


def translator(run: Run) -> Translator:
    tell, told = Narrator(run), list[str]()

    def translate(frame: SSEFrame) -> Events:
        yield from tell.start()
        if frame.event == SHOWN:
            told.append(frame.data)
            yield from tell.say(frame.data)
        elif frame.event == STAYS and frame.data.startswith(so_far := "".join(told)):
            yield from tell.say(frame.data[len(so_far) :])
        elif frame.event == STAYS:  # the page has taken words back
            for done in tell.end_text():
                item = cast("ItemDone", done).final_item.model_copy(update={"content": frame.data})
                yield ItemDone(item_id=item.id, final_item=item)
        elif frame.event == FAILED:
            yield from tell.fail(frame.data)
        elif frame.event != RECEIVED:
            yield from tell.abort() if frame.event == STOPPED else tell.finish()

    return translate
