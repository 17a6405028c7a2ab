"""What a reader can do only on a page, and the waits before the page is judged."""

from contextlib import suppress
from typing import Any, cast

from turnspec.harness._scenario.probing import await_recovery
from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness._waiting import until
from turnspec.harness.actions.action import given, when
from turnspec.harness.actions.asking import follow_up
from turnspec.harness.checks.answers import answer_is_whole
from turnspec.harness.checks.on_the_page import has_the_end, has_words, news, words_of
from turnspec.harness.errors import BrokenPromise, CannotTell, NotChecked
from turnspec.harness.history.facts import StopPressed
from turnspec.harness.history.page import AllWasWell, LookedAway, PageRead, SentOffline, ToolWillGive
from turnspec.harness.page.browser import PageTrouble
from turnspec.harness.page.driver import PageDriver
from turnspec.harness.page.inspecting import await_words, words_on
from turnspec.harness.page.tab import LOOK_SECONDS, Screen, Tab
from turnspec.harness.page.watching import PageStream
from turnspec.replay import Say

_UNFOLD = "turnspec.all('details').forEach((fold) => (fold.open = true))"
_FOLLOW_SCRIPT_LINKS = """turnspec.all("a[href]")
  .filter((link) => link.protocol === "javascript:" && link.href.includes("alert"))
  .forEach((link) => link.click())"""
_FOLLOW_LINK_TO = """(address) => {
  const bare = (url) => url.replace(/\\/$/, "");
  const link = turnspec.all("a[href]").find((each) => bare(each.href) === bare(address));
  return link && setTimeout(() => link.click());
}"""


@given("the page has answered a first question")
def answer_first_question(scenario: Scenario) -> None:
    """Later steps know from this which words the page has while all is well, such as "Thinking"."""
    scenario.need("page")
    scenario.model.will(Say("Good morning to you"))
    turn, seen = follow_up(scenario, "Hello!", ["", "Good morning"]), []
    for hold in turn.script.holds:
        turn.reader.see(hold.after)
        seen.append(
            await_words(_tab(scenario), lambda _: _was_asked(scenario, "Hello!"), scenario.backend.patience)
        )
        scenario.provider.release(hold)
    answer_is_whole(scenario.settled_turn())
    scenario.record(AllWasWell(words="\n".join([*seen, await_words(_tab(scenario), bool, 0)])))


@given('the model will use a tool that gives "{text:Text}"')
def will_use_tool_that_gives(scenario: Scenario, text: str) -> None:
    if not scenario.backend.workspace:
        raise NotChecked("This needs a `workspace`, whose files the backend's readFile tool reads.")
    scenario.workspace.write("letter.md", text)
    scenario.model.will_read(str(scenario.workspace.relative("letter.md")))
    scenario.record(ToolWillGive(text=text))


@when('the reader asks "{prompt:Text}" and watches the page')
def ask_and_watch(scenario: Scenario, prompt: str) -> None:
    """No law compares this answer with the model's, since a page may rightly leave its markup out."""
    scenario.need("page")
    turn = follow_up(scenario, prompt, [""])
    (tab := _look_away(scenario)).relay.hosts.clear()
    tab.run(lambda _: tab.devtools.send("Performance.enable"))  # by which `words_on` knows a freeze
    scenario.model.release(turn.script)


@when("the reader presses the Stop button while the model writes on")
def press_stop_button(scenario: Scenario) -> None:
    """A page that has the button makes the promise, whatever turnspec.toml claims."""
    if "stop" not in (driver := _driver(scenario)).controls:
        raise NotChecked("No Stop button is known. If the page has one, give it as `stop` under [page].")
    scenario.record(StopPressed(turn=scenario.turn.number))
    driver.cancel(scenario.turn.run)
    scenario.model.release(scenario.turn.script)


@when("the reader reloads the page")
def reload(scenario: Scenario) -> None:
    tab, site = _look_away(scenario), _driver(scenario).site
    scenario.note("reader", "resume", "reloads the page")
    tab.run(lambda page: page.reload(wait_until="domcontentloaded"))
    tab.wait(Screen.has_box, site.browser.seconds)
    await_words(tab, lambda _: tab.look().texts("question"), scenario.backend.grace / 2)


@when("the reader switches to a new conversation")
def switch(scenario: Scenario) -> None:
    """By the page's own control, since a page that is loaded afresh has no earlier stream to go wrong."""
    tab, site = _look_away(scenario), _driver(scenario).site
    if control := site.controls.get("new"):
        with suppress(PageTrouble):  # a page may rightly turn it off during an answer
            tab.click(control, site.grace / 2)
    elif not tab.evaluate(_FOLLOW_LINK_TO, site.address):
        raise NotChecked("No control that begins a conversation is known. Give it as `new` under [page].")
    if not tab.wait(lambda screen: screen.draft is not None and not screen.texts("question"), site.patience):
        raise NotChecked("The page did not switch to a new conversation during the answer.")
    scenario.note("reader", "note", "switches to a new conversation")


@when('the reader asks "{prompt:Text}" there, and is told "{answer:Text}"')
def ask_there(scenario: Scenario, prompt: str, answer: str) -> None:
    if not _is_answered(scenario, prompt, answer):
        raise NotChecked("The page answers no other question while the earlier answer is being written.")


@when('the reader sends "{prompt:Text}" just as the signal goes for a moment')
def send_offline(scenario: Scenario, prompt: str) -> None:
    tab = _type(scenario, prompt, "Here is your answer")
    tab.relay.is_offline = True
    tab.cut_connections()
    scenario.note("reader", "drop", "loses the signal, and sends the question")
    _send(scenario)
    # A page may try again for a while before it gives the question up.
    offline = await_words(tab, lambda _: not tab.look().is_busy, scenario.backend.grace / 2)
    if _was_asked(scenario, prompt):
        raise NotChecked("The question reached the model, though the page's connections were cut.")
    tab.relay.is_offline = False
    scenario.note("reader", "resume", "has the signal back")

    def is_safe(_: str) -> bool:
        return _was_asked(scenario, prompt) or has_words(tab.look().draft or "", prompt)

    words = await_words(tab, is_safe, scenario.backend.grace)
    page = _read(scenario, words + f"\n{offline}" * has_words(words, prompt))  # a notice may have gone
    scenario.record(SentOffline(**vars(page), question=prompt, was_delivered=_was_asked(scenario, prompt)))


def await_drawing(scenario: Scenario, *, follows_links: bool = False) -> PageRead:
    tab, turn = _tab(scenario), scenario.turn.record
    words = await_words(tab, lambda words: has_the_end(words, turn) or tab.dialogs, tab.browser.seconds / 2)
    for script in [_UNFOLD] * turn.history.has(ToolWillGive) + [_FOLLOW_SCRIPT_LINKS] * follows_links:
        tab.evaluate(script)
        words = await_words(tab, bool, 0)
    tab.wait(bool, scenario.backend.grace / 2, LOOK_SECONDS)  # for any request that it has begun
    return _read(scenario, words)


def await_failure(scenario: Scenario) -> PageRead:
    """The first words that are new, since a notice may go after a few seconds."""
    tab, turn = _tab(scenario), scenario.settled_turn()

    def look() -> str:
        return words if news(words := words_on(tab), turn, turn.asked.cue) else ""

    return _read(scenario, until(look, scenario.backend.grace / 2, LOOK_SECONDS))


def ask_again(scenario: Scenario, prompt: str, answer: str) -> None:
    await_recovery(scenario)
    if _is_answered(scenario, prompt, answer):
        return
    if (screen := _tab(scenario).look()).is_busy and not _was_asked(scenario, prompt):
        raise BrokenPromise("After the failure the page stays busy, and takes no other question.")
    if screen.draft is None or has_words(screen.draft, prompt):
        raise NotChecked(
            "The box takes no question after a failure. The page may have a button to try again."
        )
    raise BrokenPromise("After the failure, the next question is taken and never answered.", expected=answer)


def await_the_rest(scenario: Scenario) -> PageRead:
    """Until the page has been sent the answer's last word. One that has hung up never will be."""
    tab, turn = _tab(scenario), scenario.settled_turn()
    last = "".join(words_of(turn.scripted_answer)[-1:])
    if any(call.how == "finished" for call in turn.calls):
        until(lambda: last in words_of(" ".join(tab.network.received())), scenario.backend.grace / 2)
    return _read(scenario, await_words(tab, bool, 0))


def _driver(scenario: Scenario) -> PageDriver:
    scenario.need("page")
    return cast("PageDriver", scenario.backend.driver())


def _tab(scenario: Scenario) -> Tab:
    return _driver(scenario).turn_of(scenario.turn.run).tab


def _look_away(scenario: Scenario) -> Tab:
    tab, turn = _tab(scenario), scenario.turn
    if not turn.is_held:
        raise CannotTell("This step is for the middle of an answer. Say how far the reader has seen.")
    cast("PageStream", turn.reader.stream).keeps_the_tab = True
    scenario.record(LookedAway(turn=turn.number))
    turn.reader.leave()
    return tab


def _read(scenario: Scenario, words: str) -> PageRead:
    screen = (tab := _tab(scenario)).look()
    texts: dict[str, Any] = {f"{kind}s": tuple(screen.texts(kind)) for kind in ("question", "answer")}
    return PageRead(words=words, **texts, alerts=tuple(tab.dialogs), hosts=frozenset(tab.relay.hosts))


def _is_answered(scenario: Scenario, prompt: str, answer: str) -> bool:
    tab, patience = _tab(scenario), scenario.backend.patience
    has_locked = _driver(scenario).site.has_locked
    if not tab.wait(lambda screen: screen.draft is not None, patience / 4 if has_locked else patience):
        return False
    _type(scenario, prompt, answer)
    _send(scenario)
    return has_words(await_words(tab, lambda words: has_words(words, answer), patience), answer)


def _type(scenario: Scenario, prompt: str, answer: str) -> Tab:
    """A question that is no turn, so that no law judges it."""
    scenario.unrecorded.add(prompt)
    scenario.model.answer_aside(prompt, Say(answer))
    scenario.note("reader", "note", f"types “{prompt}”")
    (tab := _tab(scenario)).fill(tab.selectors["box"], prompt)
    return tab


def _send(scenario: Scenario) -> None:
    tab = _tab(scenario)
    with suppress(PageTrouble):  # a page may rightly turn its button off
        tab.press_send(scenario.backend.grace / 2)


def _was_asked(scenario: Scenario, prompt: str) -> bool:
    return any(call.prompt == prompt for call in scenario.provider.calls)
