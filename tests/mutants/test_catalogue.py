import builtins
from collections import Counter
from symtable import symtable

import pytest

from tests.mutants.catalogue import PAGE, defects, edited, page, placed, places


def unknown_names(source):
    """The names that its functions use, and that neither they nor their module define."""
    module = symtable(source, "defective", "exec")
    scopes, used = [module], set()
    for scope in scopes:
        scopes += scope.get_children()
        used |= {symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global()}
    return used - {*module.get_identifiers(), *dir(builtins), "__file__"}


@pytest.mark.parametrize("defect", defects(), ids=lambda defect: defect.mistake)
def test_a_defect_still_fits_the_source(defect):
    for file, source in edited(defect).items():
        if file.suffix == ".py":
            compile(source, file, "exec")
            assert unknown_names(source) == set()


def test_each_defect_names_one_scenario():
    names = Counter(place.scenario for place in places())
    assert [defect.scenario for defect in defects() if names[defect.scenario] != 1] == []


def test_every_promise_has_a_defect():
    """The pipeline calls no helpers and has no page, so only the stranger can break those promises."""
    ours = {place.promise for place in places() if place.chapter not in {"Helper calls", "On the page"}}
    assert ours - {place.promise for place, _ in placed()} == set()


def test_the_published_table_is_current():
    assert PAGE.read_text() == page(), "run `make mutants`"
