"""docs/tutorial.md, with its own files and commands. Only the whole check and the search are cut short."""

import re
import shlex

from tests.project.samples import sample

PAGE = "tutorial.md"


def command(words):
    return shlex.split(sample(PAGE, "sh", words).replace("\\\n", ""))


def follow_the_tutorial(installed):
    """Runs `init`, `check` and `explore`, and leaves the server mended."""
    installed.enter("chat")
    installed.write("app.py", app := sample(PAGE, "python", "FastAPI"))
    assert installed.run(command("turnspec init")) == sample(PAGE, "text", "Wrote")

    (finding, *_) = installed.check(*command("check --name")[2:], code=1)["findings"]
    shown = " ".join(sample(PAGE, "text", "harm").split())
    assert all(finding[part].replace("`", "") in shown for part in ("title", "harm", "advice")), finding

    mend = sample(PAGE, "python", "finish_reason")
    installed.write("app.py", re.sub(r"    async def events.*\n(        .*\n)+", lambda _: mend, app))
    explored = installed.run([*command("turnspec explore"), "--seconds=2", "--seed=1"])
    assert re.search(r"Played [1-9]", explored), explored


def finish_the_tutorial(installed):
    assert sample(PAGE, "text", "is kept") in installed.run(command("check --name"))
    installed.write("features/orders.feature", sample(PAGE, "gherkin"))
    installed.check(*command("check orders")[2:])
