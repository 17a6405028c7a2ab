"""`make field`: checks and explores the examples, holds them to their verdicts, and writes docs/field.md."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.field import page, verdicts
from tests.field.verdicts import ROOT, name_of
from tests.report.example_page import expect_a_verdict_to_act_on
from turnspec.explorer.counterexamples import known_in
from turnspec.report import Results

PAGE = ROOT / "docs" / "field.md"
TABLE = ROOT / "examples" / "promises.csv"
REPORTS = ROOT / "reports" / "field"
EXPLORING = "--seconds", "30", "--seed", "1"


def turnspec(*arguments, report):
    shutil.rmtree(report, ignore_errors=True)
    subprocess.run([sys.executable, "-m", "turnspec", *arguments, "--report", report], cwd=ROOT, check=False)


def results_in(report):
    try:
        results = Results.read(report / "results.json")
    except OSError:
        sys.exit(f"{report} holds no results.")
    if results.problem or results.interrupted:
        sys.exit(f"{report}: {results.problem or 'The run was interrupted.'}")
    return results


def checked(example, *, reuse):
    report = REPORTS / example.key / "check"
    if not reuse:
        turnspec("check", "--config", example.folder, "--jobs", str(example.jobs), report=report)
    results = results_in(report)
    if undecided := [each.title for each in results.scenarios if each.status in {"error", "not_run"}]:
        sys.exit(f"{example.key}: the run could not tell about {', '.join(undecided)}.")
    return results


def explored(example, *, reuse):
    report = REPORTS / example.key / "explore"
    if not reuse:
        turnspec("explore", "--config", example.folder, *EXPLORING, "--out", report / "found", report=report)
    results_in(report)
    return [each.fault for each in known_in(report.glob("found"))]


def unmended(example, results, *, reuse):
    patches = [example.folder / each.patch for each in example.findings.values() if each.patch]
    if not patches:
        return
    report = REPORTS / example.key / "mended"
    if not reuse:
        places = [each.location for each in results.scenarios if example.is_mended(name_of(each))]
        with tempfile.TemporaryDirectory() as copy:
            copy_example(example.folder, Path(copy))
            subprocess.run(["git", "apply", *patches], cwd=copy, check=True)
            turnspec("check", *places, "--config", copy, report=report)
    if {each.status for each in results_in(report).scenarios} - {"not_run"} != {"passed"}:
        yield f"A finding outlasts its patch: see {report}."


def copy_example(folder, copy):
    """What the example installed for itself is linked, so that it is not installed again."""
    for entry in folder.iterdir():
        if subprocess.run(["git", "check-ignore", "--quiet", entry], cwd=ROOT, check=False).returncode:
            (shutil.copytree if entry.is_dir() else shutil.copy)(entry, copy / entry.name)
        elif entry.name != "__pycache__":
            (copy / entry.name).symlink_to(entry)


def main():
    parser = argparse.ArgumentParser(prog="make field", description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="Examples, with commas between. Default: all.")
    parser.add_argument("--ci", action="store_true", help="The light ones. Fails if the page changes.")
    parser.add_argument("--reuse", action="store_true", help="Judge the reports that are there.")
    parser.add_argument("--no-explore", action="store_true")
    options = parser.parse_args()
    examples = verdicts.examples()
    usual = [key for key, example in examples.items() if example.light or not options.ci]
    chosen = options.only.split(",") if options.only else usual
    if strange := set(chosen) - set(examples):
        parser.error(f"There is no example {min(strange)}. There are: {', '.join(examples)}.")

    runs, complaints = {}, []
    for key in chosen:
        example = examples[key]
        results = checked(example, reuse=options.reuse)
        found = [*verdicts.disagreements(example, results), *unmended(example, results, reuse=options.reuse)]
        if not (options.ci or options.no_explore):
            found += verdicts.unjudged(example, explored(example, reuse=options.reuse))
        complaints += [f"examples/{key}/{verdicts.FILE_NAME}: {each}" for each in found]
        runs |= {} if found else {key: results}
    if "ai-sdk" in runs:
        expect_a_verdict_to_act_on(REPORTS / "ai-sdk" / "check" / "index.html")

    table = page.table(examples, runs, TABLE.read_text())
    for file, text in {TABLE: table, PAGE: page.render(examples, table)}.items() if runs else ():
        if text != file.read_text():
            file.write_text(text)
            complaints += [f"{file.name} was out of date, and has been rewritten."] * options.ci
    sys.exit("\n".join(complaints) or None)


if __name__ == "__main__":
    main()
