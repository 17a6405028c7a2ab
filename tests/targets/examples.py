"""`make test-examples`: the features against both examples, and against `turnspec serve` from outside.

It fails if a run does, if too few scenarios pass, or if the table in docs/field.md was out of date.
"""

import os
import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.report.example_page import expect_a_verdict_to_act_on
from turnspec.harness._backends.backend import provider_variables
from turnspec.harness._backends.external import free_port
from turnspec.harness._backends.reference.backend import _THEIR_SETTINGS
from turnspec.harness._waiting import until
from turnspec.report._results import Results
from turnspec.report._verdict import SYMBOLS, standing

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs" / "field.md"
TURNSPEC = [sys.executable, "-m", "turnspec"]
EXAMPLES = {"AI SDK": "ai-sdk", "Pydantic AI": "pydantic-ai"}
FEWEST_PASSES = 15


def check(name, *arguments):
    report = ROOT / "reports" / name
    code = subprocess.run(
        [*TURNSPEC, "check", "--report", report, *arguments], cwd=ROOT, check=False
    ).returncode
    if code:
        sys.exit(f"{name}: turnspec check exited with {code}.")
    results = Results.read(report / "results.json")
    if results.counts["passed"] < FEWEST_PASSES:
        sys.exit(f"{name}: only {results.counts['passed']} scenarios passed.")
    return results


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


def cell(scenarios):
    status = standing(scenarios)
    if status == "expected_failure":
        statuses = [each.status for each in scenarios if each.status != "unsupported"]
        return f"**✗ {statuses.count(status)} of {len(statuses)}**"
    return SYMBOLS[status]


def table(runs):
    lines = [f"| Promise | {' | '.join(runs)} |", "|---" + "|:-:" * len(runs) + "|"]
    for feature in next(iter(runs.values())).features:
        rows = []
        for rule in feature.rules:
            examples = {example.id for example in rule.examples}
            cells = {
                name: cell([each for each in results.scenarios if each.example in examples])
                for name, results in runs.items()
            }
            if any(cells[name] != SYMBOLS["unsupported"] for name in EXAMPLES):
                rows.append(f"| {rule.name} | {' | '.join(cells.values())} |")
        lines += [f"| **{feature.name}** |" + " |" * len(runs), *rows] if rows else []
    totals = (
        f"{results.counts['passed']} of {len(results.scenarios) - results.counts['unsupported']}"
        for results in runs.values()
    )
    return "\n".join([*lines, f"| **Scenarios passed, of those that apply** | {' | '.join(totals)} |", ""])


def main():
    runs = {name: check(folder, "--config", f"examples/{folder}") for name, folder in EXAMPLES.items()}
    expect_a_verdict_to_act_on(runs["AI SDK"], ROOT / "reports" / "ai-sdk-as-found")
    with served() as arguments:
        runs["`turnspec serve`"] = check("served", "--edition", "2", *arguments)
    before = PAGE.read_text()
    after, found = re.subn(r"^\| Promise \|.*\n(\|.*\n)*", lambda _: table(runs), before, flags=re.MULTILINE)
    if found != 1:
        sys.exit(f"{PAGE.name} should have one table of promises.")
    if after != before:
        PAGE.write_text(after)
        sys.exit(f"The table in {PAGE.name} was out of date, and has been rewritten.")


if __name__ == "__main__":
    main()
