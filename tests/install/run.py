"""`make test-install`: turnspec as a stranger gets it, each time into a new virtual environment.

The wheel is installed with the oldest dependencies that it allows, and the git URL with the newest. Each then
follows the tutorial, and uses the pytest fixture. The second also runs what users made with each release.
"""

import subprocess
import tempfile
import time
import tomllib
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.install.installed import PIP, ROOT, Installed
from tests.install.released import use_what_the_releases_made
from tests.install.tutorial import finish_the_tutorial, follow_the_tutorial
from tests.project.samples import sample

# Some libraries are imported only when they are used, and no short run uses them all.
IMPORT_EVERYTHING = """
import importlib, pkgutil, turnspec
for module in pkgutil.walk_packages(turnspec.__path__, "turnspec."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
"""


def built_wheel(folder):
    subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {name.split("/")[0] for name in names if ".dist-info/" not in name} == {"turnspec"}
    assert {"turnspec/py.typed", "turnspec/_suite/support/convex/schema.ts"} <= set(names)
    tracked = subprocess.check_output(["git", "ls-files", "turnspec"], cwd=ROOT / "support", text=True)
    assert set(tracked.splitlines()) <= set(names)  # the protocols' files, the page's script and the rest
    assert not [name for name in names if "node_modules" in name or name.endswith(".pyc")]
    return wheel


def oldest_dependencies():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    return [requirement.split(",")[0].replace(">=", "==") for requirement in project["dependencies"]]


def use_the_pytest_fixture(installed):
    installed.write("test_own.py", sample("reference/python-api.md", "python", "(turnspec)"))
    assert "1 passed" in installed.run(["pytest", "-q"])


def from_a_wheel(folder):
    installed = Installed(folder, [built_wheel(folder), *oldest_dependencies(), "openai", "pytest"])
    follow_the_tutorial(installed)
    finish_the_tutorial(installed)
    installed.enter("empty")
    installed.run(["python", "-c", IMPORT_EVERYTHING])
    installed.check("happy_path", "tools")
    use_the_pytest_fixture(installed)
    with installed.serving("--demo") as url:
        assert "Hello there!" in installed.run(["turnspec", "ask", "Say hello.", f"--url={url}"])


def from_a_git_url(folder):
    installed = Installed(folder, [f"git+{ROOT.as_uri()}", "openai", "pytest"])
    follow_the_tutorial(installed)
    installed.enter("empty")
    use_the_pytest_fixture(installed)
    use_what_the_releases_made(installed)


def main():
    began = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="turnspec-install-") as name, ThreadPoolExecutor() as pool:
        runs = [pool.submit(way, Path(name) / way.__name__) for way in (from_a_wheel, from_a_git_url)]
        for run in runs:
            run.result()
    print(f"Both installs work ({time.monotonic() - began:.0f} s).")


if __name__ == "__main__":
    main()
