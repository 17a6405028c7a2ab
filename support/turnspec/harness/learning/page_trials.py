"""`turnspec init --page`: the controls are learnt, and then what the product can do is tried through them."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import cast

from turnspec.harness._scenario.beginning import begin_turn
from turnspec.harness._scenario.probing import unjudged_scenario
from turnspec.harness._scenario.scenario import LiveTurn, Scenario
from turnspec.harness._waiting import until
from turnspec.harness.backends.external import External
from turnspec.harness.backends.target_file import target_of
from turnspec.harness.discovery.opening import converse
from turnspec.harness.engine import Engine
from turnspec.harness.errors import BrokenPromise, CannotTell, NotChecked
from turnspec.harness.learning.guesses import Table
from turnspec.harness.learning.learner import Learned
from turnspec.harness.learning.page import PageLearner
from turnspec.harness.learning.questions import ANSWER, BEGINNING, PLAIN, STORE_SECONDS
from turnspec.harness.page.browser import PageTrouble
from turnspec.harness.page.controls import Controls
from turnspec.harness.page.driver import PageDriver
from turnspec.harness.page.inspecting import words_on
from turnspec.harness.secrets import hide
from turnspec.replay import Rejection, Say

SCREENSHOT = "turnspec-init.png"
_UNKNOWN = dict.fromkeys(("box", "question", "answer"), ":not(*)")
_NO_WAY_TO_BEGIN = (
    "The page opens on its last conversation, and no link begins another. Name the control that does as "
    "`new` under [page]. Nothing else could be tried, so add the capabilities that it has."
)


def learn_page(given: Table, folder: Path, tell: Callable[[str], object]) -> Learned:
    """`given` says how to reach the page, and `tell` hears of each stage. Raises CannotTell."""
    page = given["page"]
    first = given | {"protocol": "page", "page": page | _UNKNOWN, "capabilities": ["store"]}
    with closing(Engine(target_of(first, folder))) as engine:
        tell("Opening the page.")
        engine.start(ask_first=False)
        backend = cast("External", engine.backend)
        site = cast("PageDriver", backend.driver()).site
        learner = PageLearner(site, engine.provider)
        try:
            tell("Looking for the box that takes a question.")
            learner.find_the_box()
            tell("Looking for the messages, and for Stop.")
            learner.find_the_messages()
            if can_begin := learner.find_a_new_conversation():
                learner.find_errors()
                site.give_back(learner.tab)
        except CannotTell as error:
            with suppress(CannotTell, BrokenPromise, OSError):
                if hide(words := words_on(learner.tab)) == words:
                    folder.mkdir(parents=True, exist_ok=True)
                    (folder / SCREENSHOT).write_bytes(learner.tab.run(lambda page: page.screenshot()))
                    error.args = (f"{error}\nThe page is pictured in {folder / SCREENSHOT}.",)
            raise
        seen = {"cancel"} if "stop" in site.controls else set()
        tell("Trying what it can do.")
        seen.update(_capabilities(engine, backend, can_stop=bool(seen)) if can_begin else ())
        learnt = Controls.model_validate(site.controls | page).model_dump(exclude_defaults=True)
        table = given | {"protocol": "page", "page": learnt, "models": engine.provider.models}
    notes = [_NO_WAY_TO_BEGIN] * (not can_begin)
    if page["sign_in"] and "${" not in page["sign_in"][-1]:
        notes.append(
            "The file holds a secret. Before you commit it, write ${NAME} there, and set NAME in .env."
        )
    return Learned(table, seen, [], notes)


def _capabilities(engine: Engine, backend: External, *, can_stop: bool) -> set[str]:
    opening = converse(backend, backend.session, engine.provider)
    if not opening.was_answered:
        raise CannotTell(f"A new conversation showed no answer. {opening.questions[0].problem or ''}")
    seen = {"history"} if opening.sends_history else set()
    trials = [_retries, _store, _leaving, *[_stopping] * can_stop, *[_restart] * backend.has_command]
    for trial in trials:
        if trial in {_retries, _store} or "store" in seen:
            with unjudged_scenario(backend, engine.provider) as scenario, suppress(NotChecked, PageTrouble):
                seen.update(trial(scenario))
            engine.provider.reset()
    return seen


def _begin(scenario: Scenario, *pauses: str) -> LiveTurn:
    scenario.model.will(Say(ANSWER))
    turn = begin_turn(scenario, scenario.model.script("Where do swifts sleep?", pauses))
    for words in pauses:
        turn.reader.see(words)
    return turn


def _is_stored(scenario: Scenario, words: str) -> bool:
    def look() -> bool:
        stored = scenario.backend.driver().stored(scenario.turn.run)
        return bool(stored and stored.text.strip() == words)

    return until(look, 2 * STORE_SECONDS)


def _retries(scenario: Scenario) -> Iterator[str]:
    (script := scenario.model.script("Where do swifts nest?")).calls += [
        Rejection(500, retry_after=0.01),
        PLAIN,
    ]
    scenario.provider.script(script.prompt, script.calls)
    if ANSWER in scenario.settled_turn(begin_turn(scenario, script)).response.text:
        yield "retries"


def _store(scenario: Scenario) -> Iterator[str]:
    scenario.settled_turn(_begin(scenario))
    yield from ["store"] * _is_stored(scenario, ANSWER)


def _leaving(scenario: Scenario) -> Iterator[str]:
    turn = _begin(scenario, BEGINNING)
    with suppress(BrokenPromise):
        turn.reader.join()
        turn.reader.see(BEGINNING)
        yield from ["resume", "replay"] * (scenario.settled_turn().response.text == ANSWER)
    scenario.model.release(turn.script)
    yield from ["background"] * _is_stored(scenario, ANSWER)


def _stopping(scenario: Scenario) -> Iterator[str]:
    scenario.backend.driver().cancel((turn := _begin(scenario, BEGINNING)).run)
    turn.reader.finish()
    yield from ["partial-answers"] * _is_stored(scenario, BEGINNING)


def _restart(scenario: Scenario) -> Iterator[str]:
    scenario.settled_turn(_begin(scenario))
    if _is_stored(scenario, ANSWER):
        scenario.backend.restart()
        yield from ["restart"] * _is_stored(scenario, ANSWER)
