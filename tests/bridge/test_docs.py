import re
import sys
from pathlib import Path

from tests.project.samples import sample
from turnspec.bridge.states import TRANSITIONS

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "reference/agent-bridge.md").read_text()


def test_the_table_of_states_is_the_one_that_is_enforced():
    rows = re.findall(r"^\| `([A-Z]+)` \| (\w+) \| (.*) \|$", PAGE, re.MULTILINE)
    assert [
        (state, side, kind, following or state)
        for state, side, messages in rows
        for kind, following in re.findall(r"`([a-z_]+)`(?: → `(\w+)`)?", messages)
    ] == [
        (state.name, side, kind, following.name)
        for state, sides in TRANSITIONS.items()
        for side, kinds in sides.items()
        for kind, following in kinds.items()
    ]


def test_the_sample_backend_talks_to_the_example_agent(run, capsys):
    exec(sample("reference/agent-bridge.md", "python"), names := {})
    run(names["ask"]([sys.executable, "-S", ROOT / "examples" / "agent" / "word_count.py"], "Count a.txt"))
    assert capsys.readouterr().out.startswith("error {'code': 'no_workspace'")
