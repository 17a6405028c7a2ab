import ast
import re
from pathlib import Path

from tests.stranger.catalogue import defects, places, promise_of
from tests.stranger.designs import CHOICES, DESIGNS

SOURCES = [file.read_text() for file in Path(__file__).with_name("backend").glob("*.py")]
SCRIPT = (Path(__file__).with_name("backend") / "page.js").read_text()


def switches(kind):
    return {name for source in [*SOURCES, SCRIPT] for name in re.findall(rf'\b{kind}\(\s*"([^"]+)"', source)}


def test_every_portable_promise_and_every_law_has_a_defect():
    assert {place.promise for place in places()} - {promise_of(defect) for defect in defects()} == set()


def test_every_defect_in_the_backend_is_tried():
    assert switches("defect") == {defect.switch for defect in defects()}


def test_every_design_choice_in_the_backend_is_tried():
    assert switches("choice") == set(CHOICES) == {each for design in DESIGNS for each in design.switches}


def test_the_backend_shares_no_code_with_turnspec():
    nodes = [node for source in SOURCES for node in ast.walk(ast.parse(source))]
    imports = [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    assert imports
    assert [line for line in imports if re.search(r"\b(turnspec|tests)\b", line)] == []
