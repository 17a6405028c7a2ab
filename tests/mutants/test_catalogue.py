from collections import Counter

import pytest

from tests.mutants.catalogue import PAGE, defects, edited, page, placed, places


@pytest.mark.parametrize("defect", defects(), ids=lambda defect: defect.mistake)
def test_a_defect_still_fits_the_source(defect):
    source = edited(defect)
    assert all(defective in source for defective in defect.edits.values())
    if defect.file.endswith(".py"):
        compile(source, defect.file, "exec")


def test_each_defect_names_one_scenario():
    names = Counter(place.scenario for place in places())
    assert [defect.scenario for defect in defects() if names[defect.scenario] != 1] == []


def test_every_promise_has_a_defect():
    assert {place.promise for place in places()} - {place.promise for place, _ in placed()} == set()


def test_the_published_table_is_current():
    assert PAGE.read_text() == page(), "run `make mutants`"
