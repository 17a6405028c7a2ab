"""Telling behave of sentences. A project declares functions, and the suite declares actions and checks."""

import inspect
import re
from collections.abc import Callable, Sequence
from functools import partial, update_wrapper
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

import behave
from parse import with_pattern

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.actions.action import DECLARED, Action
from turnspec.harness.actions.named_models import ForModel, as_seen_by
from turnspec.harness.blanks import KINDS, Sentence, columns, wordings
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history import History, Turn
from turnspec.harness.history.facts import Fact

__all__ = ["given", "then", "when"]

_Step = TypeVar("_Step", bound=Callable[..., object])
_Settle = Callable[..., History | Turn | Fact | None]
_Check = Callable[..., None]
_LAST_TEXT = re.compile(r' "\{(\w+):Text\}"$')
_THE_MODEL = re.compile(r"^(the call to )?the model ")
_USUAL: dict[str, _Settle] = {"turn": Scenario.settled_turn, "history": Scenario.settled_history}


class Judgement(NamedTuple):
    settle: _Settle
    check: _Check | None


def after(settle: _Settle, check: _Check | None = None) -> Judgement:
    """`settle` is handed the Scenario, to wait or to fetch. `check` is shown what it returns.

    A Fact is recorded first, and its check may also take the `turn`. With no check, the promise is that the
    wait ends in time.
    """
    return Judgement(settle, check)


def so_far(scenario: Scenario) -> History:
    return scenario.history


class Subject:
    """A heading in the glossary, and the packaged sentences under it. It begins with the modules' actions."""

    def __init__(self, title: str, *modules: ModuleType) -> None:
        self._title = title
        _register_kinds()
        for module in modules:
            for written, action in DECLARED.items():
                if written.__module__ == module.__name__:
                    for sentence in action.sentences:
                        _register(sentence, partial(_do, action), action.perform, subject=title)

    def then(
        self, pattern: str, *checks: _Check | Judgement, table: Sequence[str] = (), **values: object
    ) -> None:
        """A bare check is shown the settled `turn` or `history`, whichever it calls its first argument.

        A check, or what settles it, is given those of the blanks and `values` that it has arguments for.
        `table` is the headings of the step's table, whose cells are the value `rows`.
        """
        judgements = [
            each if isinstance(each, Judgement) else after(_USUAL[each.__code__.co_varnames[0]], each)
            for each in checks
        ]
        step, source = (
            partial(_judge, pattern, judgements, table),
            judgements[-1].check or judgements[-1].settle,
        )
        for sentence in wordings("then", pattern, values):
            _register(
                sentence, step, source, subject=self._title, judgements=judgements, takes_table=bool(table)
            )


def _do(
    action: Callable[..., Action], scenario: Scenario, /, named: str | None = None, **values: object
) -> None:
    scenario.do(action(**values) if named is None else ForModel(named, action(**values)))


def _judge(
    pattern: str, judgements: list[Judgement], table: Sequence[str], scenario: Scenario, /, **values: Any
) -> None:
    if table:
        values["rows"] = columns(values.get("rows"), *table)

    for settle, check in judgements:
        if isinstance(settled := _call(settle, scenario, values), Fact):
            scenario.record(settled)
        if check and (name := values.get("named")) is not None:
            try:
                _call(check, as_seen_by(scenario, name, settled, is_called=" never " not in pattern), values)
            except BrokenPromise as broken:
                broken.message = re.sub(
                    r"(?i)\b(the) model\b", lambda it: f'{it[1]} "{name}" model', broken.message
                )
                raise
        elif check:
            _call(check, settled, values | {"turn": scenario.current and scenario.current.record})


def _call(function: Callable[..., object], first: object, values: dict[str, Any]) -> object:
    _, *names = inspect.signature(function).parameters
    return function(first, **{name: values[name] for name in names if name in values})


def _declare(keyword: str, pattern: str, /, **values: object) -> Callable[[_Step], _Step]:
    """Makes a function of a Scenario a step. For `values`, see `wordings`."""
    _register_kinds()

    def register(function: _Step) -> _Step:
        takes_table = "rows" in inspect.signature(function).parameters
        for sentence in wordings(keyword, pattern, values):
            _register(sentence, function, function, takes_table=takes_table)
        return function

    return register


def _register_kinds() -> None:
    """Behave forgets them before it loads each file of steps."""
    behave.register_type(**{name: with_pattern(kind.pattern)(kind.read) for name, kind in KINDS.items()})


def _register(sentence: Sentence, step: Callable[..., object], source: Any, **about: object) -> None:
    """Behave gives `source` as the step's place. The proofreader and the glossary read what is `about` it.

    A sentence that ends in quoted text may also end in a colon, with the text in a block below it.
    One of ours about `the model` may also name one.
    """

    def register(pattern: str, text_below: str = "") -> None:
        def run(context: Any, **values: object) -> None:
            values |= {"rows": [row.as_dict() for row in context.table]} if context.table else {}
            values |= {text_below: str(context.text)} if text_below else {}
            context.turnspec.perform(sentence.pattern, partial(step, **sentence.fixed, **values))

        update_wrapper(run, source)
        vars(run).update(usual_keyword=sentence.keyword, takes_text_below=bool(text_below), takes_table=False)
        vars(run).update(about, fixed=sentence.fixed, is_another_form=pattern != sentence.pattern)
        behave.step(pattern)(run)

    named = _THE_MODEL.sub(r'\1the "{named:Text}" model ', sentence.pattern)
    for pattern in dict.fromkeys([sentence.pattern, *[named] * ("subject" in about)]):
        register(pattern)
        if last := _LAST_TEXT.search(pattern):
            register(f"{pattern[: last.start()]}:", last[1])


# As in Cucumber, a sentence works after any keyword. The name says where it usually stands, and a
# scenario must have a sentence that was declared with `then`.
given, when, then = (partial(_declare, keyword) for keyword in ("given", "when", "then"))
