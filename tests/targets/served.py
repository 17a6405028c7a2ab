"""Part of `make test-examples`: some chapters against `turnspec serve`, from outside."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx

from turnspec.harness._waiting import until
from turnspec.harness.backends.backend import provider_variables
from turnspec.harness.backends.ports import free_port
from turnspec.harness.backends.reference.backend import _THEIR_SETTINGS
from turnspec.report.results import Results

ROOT = Path(__file__).parents[2]
TURNSPEC = [sys.executable, "-m", "turnspec"]
CHAPTERS = ["happy_path", "reconnecting", "stopping", "provider_trouble", "second_thoughts", "attachments"]
FEWEST_PASSES = 80


@contextmanager
def served():
    """The arguments that point `turnspec check` at a pipeline which it did not start."""
    port, provider_port = free_port(), free_port()
    url = f"http://127.0.0.1:{port}"

    def healthy():
        try:
            return httpx.get(f"{url}/health", trust_env=False).is_success
        except httpx.TransportError:
            return False

    with tempfile.TemporaryDirectory() as data, tempfile.TemporaryDirectory() as workspace:
        environment = {
            name: text for name, text in os.environ.items() if not name.startswith(_THEIR_SETTINGS)
        }
        environment |= provider_variables(f"http://127.0.0.1:{provider_port}")
        environment |= {"TURNSPEC_DATA_DIR": data, "TURNSPEC_WORKSPACE": workspace}
        log = Path(data) / "log"
        command = [*TURNSPEC, "serve", f"--port={port}"]
        with (
            log.open("wb") as output,
            subprocess.Popen(command, cwd=data, env=environment, stderr=output) as server,
        ):
            try:
                if (
                    not until(lambda: server.poll() is not None or healthy(), 120)
                    or server.returncode is not None
                ):
                    sys.exit(f"turnspec serve did not start:\n{log.read_text()}")
                yield "--target", url, "--provider-port", str(provider_port), "--workspace", workspace
            finally:
                server.terminate()


def main():
    report = ROOT / "reports" / "served"
    with served() as arguments:
        command = [*TURNSPEC, "check", *CHAPTERS, "--report", report, *arguments]
        if code := subprocess.run(command, cwd=ROOT, check=False).returncode:
            sys.exit(f"turnspec check exited with {code}.")
    if (passes := Results.read(report / "results.json").counts["passed"]) < FEWEST_PASSES:
        sys.exit(f"Only {passes} scenarios passed.")


if __name__ == "__main__":
    main()
