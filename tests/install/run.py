"""`make test-install`: turnspec as a stranger gets it, each time into a new virtual environment.

The wheel is installed with the oldest dependencies that it allows, and the git URL with the newest.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
PIP = ("-m", "pip", "--quiet", "--disable-pip-version-check")
OUR_SETTINGS = ("TURNSPEC_", "REDIS_URL", "CONVEX_", "PYTHONPATH")


def built_wheel(folder):
    subprocess.run([sys.executable, *PIP, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {name.split("/")[0] for name in names if ".dist-info/" not in name} == {"turnspec"}
    assert {"turnspec/py.typed", "turnspec/_suite/support/convex/schema.ts"} <= set(names)
    assert not [name for name in names if "node_modules" in name or name.endswith(".pyc")]
    return wheel


def oldest_dependencies():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    return [requirement.split(",")[0].replace(">=", "==") for requirement in project["dependencies"]]


def use(folder, requirements, features):
    empty, programs = folder / "empty", folder / "venv" / "bin"
    empty.mkdir(parents=True)
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    subprocess.run([programs / "python", *PIP, "install", *requirements], check=True)
    environment = {name: value for name, value in os.environ.items() if not name.startswith(OUR_SETTINGS)}
    environment |= {
        "PATH": str(programs),
        "XDG_CACHE_HOME": str(folder / "cache"),
        "TURNSPEC_DATA_DIR": str(folder / "data"),
    }
    assert not shutil.which("redis-server", path=environment["PATH"])
    there = {"cwd": empty, "env": environment, "text": True}
    turnspec = programs / "turnspec"

    checked = subprocess.run([turnspec, "check", *features], capture_output=True, check=False, **there)
    assert checked.returncode == 0, checked.stdout + checked.stderr
    assert (empty / "reports" / "index.html").exists()
    print(*checked.stdout.splitlines()[-3:-1], sep="\n")

    with subprocess.Popen(
        [turnspec, "serve", "--demo", "--port=0"], stderr=subprocess.PIPE, **there
    ) as server:
        try:
            url = next(found[1] for line in server.stderr if (found := re.search(r"Serving on (\S+)", line)))
            answer = subprocess.check_output([turnspec, "ask", "Say hello.", f"--url={url}"], **there)
        finally:
            server.terminate()
    assert "Hello there!" in answer, answer
    assert server.returncode == 0


def main():
    with tempfile.TemporaryDirectory(prefix="turnspec-install-") as name:
        folder = Path(name)
        print("From a wheel, with the oldest dependencies:", flush=True)
        use(folder / "oldest", [built_wheel(folder), *oldest_dependencies()], [])
        print("From a git URL, with the newest dependencies:", flush=True)
        use(folder / "newest", [f"git+{ROOT.as_uri()}"], ["happy_path"])


if __name__ == "__main__":
    main()
