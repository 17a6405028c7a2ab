"""A virtual environment outside the checkout, and a user who types commands in it."""

import json
import os
import re
import subprocess
import sys
import time
import venv
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]
PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")
OUR_SETTINGS = ("TURNSPEC_", "REDIS_URL", "CONVEX_", "PYTHONPATH")


class Installed:
    """Nothing else is on its PATH, so turnspec has to fetch Redis for itself."""

    def __init__(self, folder, requirements):
        self.folder = self.here = folder
        programs = folder / "venv" / "bin"
        venv.create(programs.parent, symlinks=True)
        # Compiling every module would take longer than the rest of the install.
        install = ("--python", programs / "python", "install", "--no-compile", *requirements)
        subprocess.run([*PIP, *install], check=True)
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith(OUR_SETTINGS)},
            "PATH": str(programs),
            "PYTHONDONTWRITEBYTECODE": "",
            "XDG_CACHE_HOME": str(folder / "cache"),
            "TURNSPEC_DATA_DIR": str(folder / "data"),
        }

    def enter(self, name):
        self.here = self.folder / name
        self.here.mkdir(exist_ok=True)

    def write(self, name, text):
        (self.here / name).parent.mkdir(exist_ok=True)
        (self.here / name).write_text(text)

    def run(self, command, code=0):
        began = time.monotonic()
        done = subprocess.run(
            command, cwd=self.here, env=self.environment, capture_output=True, text=True, check=False
        )
        shown = " ".join(" ".join(map(str, command)).split())
        assert done.returncode == code, f"{shown} exited {done.returncode}:\n{done.stdout}{done.stderr}"
        print(f"{self.folder.name:<15}{time.monotonic() - began:5.1f} s  {shown[:70]}", flush=True)
        return done.stdout

    def check(self, *arguments, code=0):
        """Runs `turnspec check`, in which something must pass, and gives its results."""
        self.run(["turnspec", "check", *arguments], code)
        results = self.results()
        assert "passed" in {each["status"] for each in results["scenarios"]}
        assert (self.here / "reports" / "index.html").exists()
        return results

    def results(self):
        return json.loads((self.here / "reports" / "results.json").read_text())

    @contextmanager
    def serving(self, *options, **variables):
        """Runs `turnspec serve`, and gives its address."""
        with subprocess.Popen(
            ["turnspec", "serve", *options, "--port=0"],
            cwd=self.here,
            env=self.environment | variables,
            stderr=subprocess.PIPE,
            text=True,
        ) as server:
            try:
                lines = (re.search(r"Serving on (\S+)", line) for line in server.stderr)
                yield next(found[1] for found in lines if found)
            finally:
                server.terminate()
        assert server.returncode == 0
