"""Learns where a page's controls are, by asking questions in it and looking for the model's words."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from turnspec.harness.backends.session import FIRST_REQUEST_FACTOR
from turnspec.harness.discovery.opening import QUESTIONS
from turnspec.harness.errors import CannotTell
from turnspec.harness.filler import PLACES, numbered_words, question_about
from turnspec.harness.learning.following import ACTS
from turnspec.harness.page.browser import PageTrouble
from turnspec.harness.page.rendering import match
from turnspec.harness.page.site import ASKS_FOR_A_PASSWORD, Site
from turnspec.replay import Hold, ReceivedCall, Rejection, Reply, Say, ScriptedProvider

_SCRIPT = Path(__file__).with_name("page.js")
_MOST_TRIED = 3  # of the boxes or buttons that might be the one
_MOST_LINKS = 8
_STEADY_SECONDS = 1
_LAST_WORD = "Farewell"
_Census = dict[str, str]  # each selector that finds something, and what kind of thing


class PageLearner:
    """It fills in the site's `controls`. It presses no button that is always there, but to send."""

    def __init__(self, site: Site, provider: ScriptedProvider) -> None:
        self._site, self._provider, self._controls = site, provider, site.controls
        self.tab = site.blank_tab()
        self._places = iter(PLACES)
        self._seen: _Census = {}  # all that the page has shown so far, by which to tell what is new

    def find_the_box(self) -> None:
        self.tab.open(self._site.address)
        self._wait(
            lambda: self._find("boxes") or self.tab.read(ASKS_FOR_A_PASSWORD), self.tab.browser.seconds
        )
        self._census()  # a search field may come before the chat's own box does
        if self.tab.read(ASKS_FOR_A_PASSWORD):
            raise CannotTell("The page asks for a password. Give --sign-in once for each field, in order.")
        if not (boxes := self._find("boxes")):
            raise CannotTell("The page shows no text area, text field or editable element to type in.")
        self._provider.mark_calls(QUESTIONS[0])
        if not any(self._sends(selectors[0]) for selectors in boxes[:_MOST_TRIED]):
            raise CannotTell(
                "A question was typed in each box, and sent by Enter and by the buttons beside it, but the "
                "backend never called the scripted model. If it reads a variable of its own for the model's "
                "address, give --env 'NAME={provider}/v1'."
            )
        markers = [self._marker_shown(0)]
        # A page may be laid out anew once its conversation has begun.
        before = next(each for each in boxes if each[0] == self._controls["box"])
        lasting = (each for after in self._find("boxes") for each in after if each in before)
        self._controls["box"] = next(lasting, before[0])
        self._provider.mark_calls(QUESTIONS[1])
        calls = len(self._provider.calls)
        self._send(QUESTIONS[1])
        self._provider.learn_side_calls([*markers, self._marker_shown(calls)])

    def find_the_messages(self) -> None:
        """And Stop, or whatever else is there only while the model is held."""
        first, second = next(self._places), next(self._places)
        self._note_idle()
        self._ask(first, Reply((Say(_words_about(first)),)))
        self._await_words(f"{first} at last")
        self._note_idle()
        holds = [Hold(""), Hold(f"{second} again")]
        self._ask(second, Reply((Say(_words_about(second)),)), holds)
        self._wait(holds[0].reached.is_set)
        waiting = self._census()
        self._provider.release(holds[0])
        self._wait(lambda: holds[1].reached.is_set() and f"{second} again" in self._find("text"))
        writing, early = self._census(), self._messages([first, second], "again")
        self._provider.release(holds[1])
        self._await_words(f"{second} at last")
        self._wait(lambda: writing.keys() - self._seen.keys() - dict(self._find("census")).keys())
        self._note_idle()
        late = self._messages([first, second], "at last")
        for kind in ("question", "answer"):
            found = [each for each in (late or {}).get(kind, ()) if not early or each in early[kind]]
            if not found:
                raise CannotTell(
                    f"No selector was found that fits each {kind} on the page, and nothing else."
                )
            self._controls[kind] = found[0]
        self._find_extras([first, second])
        signs = [each for each in writing if each not in self._seen]
        signs.sort(key=lambda each: each not in waiting)
        self._seen |= waiting | writing
        buttons = [each for each in signs if writing[each] == "button"]
        if stop := next(filter(self._stops, buttons[:_MOST_TRIED]), None):
            self._controls["stop"] = stop
        elif signs:
            self._controls["busy"] = signs[0]

    def find_a_new_conversation(self) -> bool:
        """Links are tried if the page opens on the last one. A button might delete something."""

        def is_new() -> bool:
            self._site.give_back(self.tab)
            self.tab = self._site.blank_tab()
            self._site.load(self.tab, self._site.address)
            with suppress(PageTrouble):
                self._site.press_new(self.tab)
                return not self._wait(lambda: self.tab.look().texts("question"), _STEADY_SECONDS)
            return False

        if is_new():
            return True
        links = [link for link, address in self._find("links") if not ACTS.search(address)]
        for self._controls["new"] in links[:_MOST_LINKS]:
            if is_new():
                return True
        self._controls.pop("new", None)
        return False

    def find_errors(self) -> None:
        self._note_idle()
        self._ask(next(self._places), refusal := Rejection(401))
        self._wait(
            lambda: any(call.answer is refusal and call.done.is_set() for call in self._provider.calls)
        )
        self._wait(lambda: not self.tab.look().is_busy)
        news = (each for each, kind in self._census().items() if kind == "words" and each not in self._seen)
        if (screen := self.tab.look()).is_busy:
            self._controls.pop("busy", None)
        if [kind for kind, text in screen.lines if text][-1:] == ["question"] and not any(
            screen.texts("error")
        ):
            self._controls["error"] = ", ".join([self._controls["error"], *[*news][:1]])

    def _find_extras(self, places: list[str]) -> None:
        """A message may hold more than its words: elements such as a time, or a label such as "You:"."""
        said = {"question": [*map(question_about, places)], "answer": [*map(_words_about, places)]}
        ignored = [
            it for kind in said for it in self._find("extras", self._controls[kind], " ".join(said[kind]))
        ]
        self._controls.update({"ignore": ", ".join(dict.fromkeys(ignored))} if ignored else {})
        for kind, (_, words) in said.items():
            shown = self.tab.look().texts(kind)[-1]
            label = shown[: max(shown.find(words.split()[0]), 0)].strip()
            if match(shown.removeprefix(label), words) != (words, ""):
                raise CannotTell(f"The page shows the {kind} {words!r} as {shown[:200]!r}.")
            if label:
                self._controls.setdefault("labels", []).append(label)

    def _sends(self, box: str) -> bool:
        self._controls["box"] = box
        self.tab.fill(box, QUESTIONS[0])
        for send in [None, *self._find("buttonsBeside", box)[:_MOST_TRIED]]:
            self._controls.update({"send": send} if send else {})
            with suppress(CannotTell):
                self._send(QUESTIONS[0], seconds=2 * _STEADY_SECONDS)
                if self._wait(lambda: self._provider.calls, FIRST_REQUEST_FACTOR * self._site.patience):
                    return True
                break
        self._controls.pop("send", None)
        return False

    def _marker_shown(self, since: int) -> str:
        """That of the answer. A title may be on the page too, but is seldom streamed."""

        def shown() -> list[ReceivedCall]:
            text = self._find("text")
            return [call for call in self._provider.calls[since:] if call.marker and call.marker in text]

        if not self._wait(shown, FIRST_REQUEST_FACTOR * self._site.patience):
            raise CannotTell("The backend called the scripted model, but the page showed none of its words.")
        self._census()
        return str(max(shown(), key=lambda call: bool(call.body.get("stream"))).marker)

    def _stops(self, button: str) -> bool:
        """Whether pressing it keeps the rest of an answer off the page."""
        place = next(self._places)
        reply = Reply((Say(f"{place} first {numbered_words(20)} {_LAST_WORD}{place}"),), deltas_per_second=20)
        self._ask(place, reply, [hold := Hold(f"{place} first")])
        self._await_words(f"{place} first")
        with suppress(PageTrouble):
            self.tab.click(button, self._site.patience / 2)
        calls = [call for call in self._provider.calls if call.answer is reply]
        self._wait(lambda: all(call.done.is_set() for call in calls), _STEADY_SECONDS)
        self._provider.release(hold)
        self._wait(lambda: all(call.done.is_set() for call in calls) and button not in self._census())
        return f"{_LAST_WORD}{place}" not in self._find("text")

    def _messages(self, places: list[str], ending: str) -> Any:
        exchanges = [[question_about(each), f"{each} first", f"{each} {ending}"] for each in places]
        return self._find("messages", exchanges)

    def _ask(self, place: str, reply: Reply | Rejection, holds: list[Hold] | None = None) -> None:
        self._provider.script(question_about(place), [reply], holds or ())
        self._send(question_about(place))

    def _send(self, question: str, seconds: float | None = None) -> None:
        self._wait(lambda: self.tab.look().draft is not None)
        self.tab.fill(self._controls["box"], question)
        self._seen |= dict(self._find("census"))
        if not self._site.send(self.tab, seconds):
            raise CannotTell("A question stayed in its box when it was sent.")

    def _await_words(self, words: str) -> None:
        if not self._wait(lambda: words in self._find("text")):
            raise CannotTell(f'The model said "{words}", which the page did not show.')

    def _note_idle(self) -> None:
        self._seen |= self._census()

    def _census(self) -> _Census:
        """Once it has stopped changing."""
        found: list[_Census] = [{}]

        def is_unchanged(_: object) -> bool:
            found.append(dict(self._find("census")))
            return found[-1] == found[-2]

        self.tab.wait(is_unchanged, self._site.patience / 2, _STEADY_SECONDS)
        return found[-1]

    def _wait(self, condition: Callable[[], object], seconds: float | None = None) -> bool:
        return bool(self.tab.wait(lambda _: condition(), seconds or self._site.patience, steady=0))

    def _find(self, *what: Any) -> Any:
        return self.tab.read(_SCRIPT.read_text(), what)


def _words_about(place: str) -> str:
    return f"{place} first.\n\n{place} again and {place} at last."
