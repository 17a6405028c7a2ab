"""`make mutants`: each defect must fail the scenario meant for it, in words that name the problem.

Usage: python -m tests.mutants.run [WORDS]
"""

import gc
import os
import sys
import tempfile
import time
from contextlib import ExitStack, chdir
from multiprocessing import get_context
from pathlib import Path

from behave.configuration import Configuration
from behave.model_type import FileLocation

from tests.convex.gateway import running_gateway
from tests.mutants.catalogue import PAGE, ROOT, edited, page, placed
from tests.mutants.forking import import_everything, make_defect
from turnspec.runner.project import load_steps
from turnspec.runner.suite import SuiteRunner

PATIENCE_SECONDS = 6  # some defects show only as something that never happens


def play(place, defect):
    """Any set-up fault, and the outcomes of the rows that ran. Drawing a report would cost the most."""
    options = ["--stop", "--no-summary", f"-Dpatience_seconds={PATIENCE_SECONDS}"]
    config = Configuration(options, load_config=False, format=["null"], logging_level="WARNING")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="turnspec-mutant-")))
        stack.enter_context(chdir(folder))
        if defect.on_convex:
            gateway = stack.enter_context(running_gateway())
            os.environ |= {"CONVEX_URL": gateway.url, "CONVEX_DEPLOY_KEY": gateway.key}
        make_defect(edited(defect), folder)
        runner = SuiteRunner(config)
        runner.read([FileLocation(str(ROOT / place.file), place.line)], None, ROOT)
        cases = list(runner.selected())
        runner.play(config.outputs)
    outcomes = (case.turnspec_outcome for case in cases if hasattr(case, "turnspec_outcome"))
    return config.turnspec_run.problem, [each for each in outcomes if each.status != "not_run"]


def judge(place, defect):
    """Whether it was caught, what the suite said, and the seconds. The defect stays in this process."""
    began = time.monotonic()
    problem, ran = play(place, defect)
    seconds = time.monotonic() - began
    if not ran:
        return False, problem or "It did not run.", seconds
    last = ran[-1]
    said = last.failure.message if last.failure else last.reason or ""
    return last.status == "failed" and defect.says in said, f"{last.status}: {said}", seconds


def _judge_number(number):
    return judge(*_PLACED[number])


_PLACED = placed()


def main():
    words = " ".join(sys.argv[1:]).lower()
    chosen = [at for at, (place, it) in enumerate(_PLACED) if words in f"{place} {it.mistake}".lower()]
    load_steps(None)
    import_everything()
    gc.freeze()
    caught = 0
    # Most of a run is waiting, so there are many more of them than cores.
    with get_context("fork").Pool(3 * os.cpu_count(), maxtasksperchild=1) as pool:
        for number, (was_caught, said, seconds) in zip(chosen, pool.imap(_judge_number, chosen), strict=True):
            place, defect = _PLACED[number]
            caught += was_caught
            print(f"{'caught' if was_caught else 'MISSED'}  {defect.mistake} ({seconds:.1f} s)")
            print(f"        {said:.300}", flush=True)
            if not was_caught:
                print(f"        {place.file}:{place.line} should have failed with: {defect.says}")
    print(f"{caught} of {len(chosen)} defects caught")
    if not words and caught == len(chosen):
        PAGE.write_text(page())
    return not chosen or caught < len(chosen)


if __name__ == "__main__":
    sys.exit(main())
