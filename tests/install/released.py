"""What users made with the first release still works. It is taken from this repository's history.

tests/pipeline/test_upgrade.py goes further into the stored data.
"""

import lzma
import subprocess
import sys

from tests.install.installed import ROOT
from tests.pipeline.upgrading import RELEASE
from tests.project.samples import sample

SCENARIOS = 196
READ_THREAD = "import sys, turnspec.client as c; print(c.Client(sys.argv[1]).thread('kept').runs[0].text)"


def use_what_the_first_release_made(installed):
    installed.enter("release")
    release = installed.here
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
    for use in (use_its_features, use_its_driver_and_steps, use_its_target_files, use_its_data):
        installed.enter(use.__name__)
        use(installed, release)


def use_its_features(installed, release):
    """All are read, which finds any sentence that has gone. One chapter is played."""
    for file in (release / "features").glob("*.feature"):
        installed.write(f"features/{file.name}", file.read_text())
    installed.run(["turnspec", "check", "features", "--dry-run"])
    assert len(installed.results()["scenarios"]) == SCENARIOS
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


def use_its_data(installed, release):
    installed.environment["TURNSPEC_DATA_DIR"] = str(installed.here / "data")
    with installed.serving(PYTHONPATH=str(release / "support")) as url:
        installed.run(["turnspec", "ask", "Say hello.", "--thread=kept", f"--url={url}"])
    with installed.serving() as url:
        assert "Hello there!" in installed.run(["python", "-c", READ_THREAD, url])

    installed.run(["turnspec", "fixture", "check", *(release / "fixtures").glob("*/*.json")])
    results = lzma.decompress((ROOT / "tests/report/released/results.json.xz").read_bytes())
    installed.write("reports/results.json", results.decode())
    installed.run(["turnspec", "report"])
    assert (installed.here / "reports/index.html").exists()
