"""`make mutants`: each defect must fail the scenario meant for it, in words that name the problem.

Usage: python -m tests.mutants.run [WORDS]
"""

import gc
import json
import os
import shutil
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from multiprocessing import get_context
from pathlib import Path

from tests.convex.gateway import running_gateway
from tests.mutants.catalogue import PAGE, ROOT, edited, page, placed
from tests.mutants.forking import behave, import_libraries

PATIENCE_SECONDS = 6  # some defects show only as something that never happens
SUITE_FILES = ("features", "fixtures", "steps", "environment.py", "behave.ini")


@contextmanager
def defective_copy(defect):
    """A folder laid out like the project, and the environment in which its source is the one that runs."""
    with ExitStack() as stack:
        copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="turnspec-mutant-")))
        shutil.copytree(ROOT / "support" / "turnspec", copy / "support" / "turnspec")
        (copy / "support" / "turnspec" / defect.file).write_text(edited(defect))
        for each in SUITE_FILES:
            (copy / each).symlink_to(ROOT / each)
        environment = os.environ | {"PYTHONPATH": str(copy / "support")}
        if defect.on_convex:
            gateway = stack.enter_context(running_gateway())
            environment |= {"CONVEX_URL": gateway.url, "CONVEX_DEPLOY_KEY": gateway.key}
        yield copy, environment


def play(place, defect):
    with defective_copy(defect) as (copy, environment), (copy / "log").open("w") as log:
        behave([place.location, "--stop", f"-Dpatience_seconds={PATIENCE_SECONDS}"], copy, environment, log)
        results = copy / "reports" / "results.json"
        if not results.exists():
            raise RuntimeError((copy / "log").read_text())
        return json.loads(results.read_text())


def judge(placed_defect):
    """Whether it was caught, and what the suite said."""
    place, defect = placed_defect
    results = play(place, defect)
    own = (each for each in results["scenarios"] if each["rule"] == place.promise)  # not a law that it broke
    ran = [each for each in own if each["status"] != "not_run"]
    if not ran:
        return False, results["problem"]
    last = ran[-1]
    said = (last.get("failure") or {}).get("message") or last.get("reason") or ""
    return last["status"] == "failed" and defect.says in said, f"{last['status']}: {said}"


def main():
    words = " ".join(sys.argv[1:]).lower()
    chosen = [pair for pair in placed() if words in f"{pair[0]} {pair[1].mistake}".lower()]
    caught = 0
    import_libraries()
    gc.freeze()
    # Much of a run is waiting, so there are more of them than cores.
    with get_context("fork").Pool(os.cpu_count() + 1) as pool:
        verdicts = pool.imap(judge, chosen)
        for (place, defect), (was_caught, said) in zip(chosen, verdicts, strict=True):
            caught += was_caught
            print(
                f"{'caught' if was_caught else 'MISSED'}  {defect.mistake}\n        {said:.300}", flush=True
            )
            if not was_caught:
                print(f"        {place.location} should have failed with: {defect.says}")
    print(f"{caught} of {len(chosen)} defects caught")
    if not words and caught == len(chosen):
        PAGE.write_text(page())
    return not chosen or caught < len(chosen)


if __name__ == "__main__":
    sys.exit(main())
