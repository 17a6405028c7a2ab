"""What users made with each release still works. They are taken from this repository's history.

tests/pipeline/test_upgrade.py goes further into the stored data.
"""

import lzma
import subprocess
import sys

from tests.install.installed import ROOT
from tests.pipeline.upgrading import RELEASES
from tests.project.samples import sample

SCENARIOS = {"db57995": 196, "f5928d4": 329}
READ_THREAD = "import sys, turnspec.client as c; print(c.Client(sys.argv[1]).thread('kept').runs[0].text)"


def use_what_the_releases_made(installed):
    uses = {
        1: (use_its_features, use_its_driver_and_steps, use_its_target_files, use_its_data),
        2: (use_its_features, use_its_manual),
    }
    for number, commit in RELEASES.items():
        installed.enter(commit)
        release = installed.here
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        for use in uses[number]:
            installed.enter(f"{use.__name__}_{number}")
            use(installed, release)


def use_its_features(installed, release):
    """All are read, which finds any sentence that has gone. One chapter is played."""
    for file in (release / "features").glob("*.feature"):
        installed.write(f"features/{file.name}", file.read_text())
    installed.run(["turnspec", "check", "features", "--dry-run"])
    assert len(installed.results()["scenarios"]) == SCENARIOS[release.name]
    installed.check("features/happy_path.feature")


def use_its_driver_and_steps(installed, release):
    page, backend = release / "docs/your-backend.md", release / "tests/targets/backend.py"
    installed.write("plain_driver.py", sample(page, "python", "class PlainDriver"))
    installed.write("steps/own.py", sample(page, "python", "from behave"))
    installed.write("features/own.feature", sample(page, "gherkin").replace("Be brief", "Be kind"))
    installed.write(
        "turnspec.toml",
        'url = "http://127.0.0.1:{port}"\ndriver = "plain_driver:PlainDriver"\n'
        f'command = ["{sys.executable}", "{backend}"]\n',
    )
    results = installed.check("happy_path", "own")
    assert [each["status"] for each in results["scenarios"]].count("passed") == 3


def use_its_target_files(installed, release):
    """A dry run loads the file, and finds the scenario of each expected failure."""
    installed.write("turnspec.toml", sample(release / "docs/your-backend.md", "toml"))
    installed.write(".env", "CHAT_API_KEY=a-key-of-some-length")
    for folder in (installed.here, release / "examples/ai-sdk", release / "examples/pydantic-ai"):
        installed.run(["turnspec", "check", "stopping", "--dry-run", "--config", folder])


def use_its_manual(installed, release):
    """Its driver and both kinds of step are played, and each example's file is read."""
    steps, backend = release / "docs/guides/own-steps.md", release / "tests/targets/backend.py"
    installed.write("plain_driver.py", sample(release / "docs/guides/own-driver.md", "python"))
    installed.write("steps/ours.py", sample(steps, "python", "Scenario"))
    installed.write("steps/any.py", sample(steps, "python", "from behave"))
    own = sample(steps, "gherkin").replace("Be brief", "Be kind")
    thanks = "Scenario: Thanks\nWhen the reader says thanks\nThen the answer has at most 3 words\n"
    installed.write("features/own.feature", own + thanks)
    installed.write(
        "turnspec.toml",
        'edition = 2\nurl = "http://127.0.0.1:{port}"\ndriver = "plain_driver:PlainDriver"\n'
        f'command = ["{sys.executable}", "{backend}"]\n',
    )
    assert [each["status"] for each in installed.check("own")["scenarios"]] == ["passed", "passed"]
    for example in ("ai-sdk", "fastapi", "langgraph", "litellm", "mastra"):
        installed.run(
            ["turnspec", "check", "stopping", "--dry-run", "--config", release / "examples" / example]
        )


def use_its_data(installed, release):
    installed.environment["TURNSPEC_DATA_DIR"] = str(installed.here / "data")
    with installed.serving("--demo", PYTHONPATH=str(release / "support")) as url:
        installed.run(["turnspec", "ask", "Say hello.", "--thread=kept", f"--url={url}"])
    with installed.serving() as url:
        assert "Hello there!" in installed.run(["python", "-c", READ_THREAD, url])

    installed.run(["turnspec", "fixture", "check", *(release / "fixtures").glob("*/*.json")])
    results = lzma.decompress((ROOT / "tests/report/released/results.json.xz").read_bytes())
    installed.write("reports/results.json", results.decode())
    installed.run(["turnspec", "report"])
    assert (installed.here / "reports/index.html").exists()
