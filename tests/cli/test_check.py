import json
import os
import signal

import pytest
import redis

from tests.harness.shell import PATIENCE, finish
from turnspec.common.suite_files import SUITE
from turnspec.harness._waiting import until

KEPT = """Feature: Tides
  Scenario: Asking
    Given the model will answer "At six"
    When the reader asks "When?"
    Then the finished answer reads "At six"
"""
BROKEN = KEPT.replace('reads "At six"', 'reads "At nine"')
HURRIED = """Feature: Tides
  Scenario: Asking
    given The model will answer “At  SIX.”
    WHEN\u00a0the  Reader\u00a0asks "When?".
    Then the finished answer reads "At  SIX."
"""
STUCK = """Feature: Tides
  Scenario: Waiting
    Given the model will call "wait" with {}
    And the reader has asked "When?" and the tool is running
    And the workspace has a file "stuck" of 1 bytes
    Then the finished answer reads "At six"
"""


def start(shell, program, feature, **variables):
    """Behave looks for steps above the feature, so a user's project links to the packaged ones."""
    (shell.folder / "mine.feature").write_bytes(feature if isinstance(feature, bytes) else feature.encode())
    if program == "behave":
        for name in ("steps", "environment.py", "behave.ini"):
            (shell.folder / name).symlink_to(SUITE / name)
    return shell.start(*program.split(), "mine.feature", **variables)


def results(shell):
    return json.loads((shell.folder / "reports" / "results.json").read_text())


@pytest.mark.parametrize(
    ("program", "feature", "code", "status"),
    [
        ("turnspec check", "\ufeff" + KEPT.replace("\n", " \r\n"), 0, "passed"),
        ("turnspec check", HURRIED, 0, "passed"),
        ("turnspec check", HURRIED.replace('reads "At  SIX.', 'reads "At six'), 1, "failed"),
        ("turnspec check", BROKEN, 1, "failed"),
        ("behave", BROKEN, 1, "failed"),
    ],
    ids=["kept", "typed in a hurry", "quoted text is exact", "broken", "broken under behave"],
)
def test_a_verdict_has_its_exit_code_and_leaves_nothing(shell, program, feature, code, status):
    assert finish(start(shell, program, feature)).returncode == code
    assert [scenario["status"] for scenario in results(shell)["scenarios"]] == [status]
    assert shell.leftovers() == []


@pytest.mark.parametrize(
    ("program", "number", "moment"),
    [
        ("turnspec check", signal.SIGINT, "turnspec-*/workspace/stuck"),
        ("behave", signal.SIGTERM, "turnspec-*/workspace/stuck"),
        ("turnspec check", signal.SIGTERM, "turnspec-*/workspace"),
        ("behave", signal.SIGINT, "turnspec-*/cluster-0"),
    ],
)
def test_a_signal_leaves_no_process_folder_or_key(shell, redis_url, program, number, moment):
    running = start(shell, program, STUCK, REDIS_URL=redis_url)
    assert until(lambda: any(shell.temporary.glob(moment)), PATIENCE)
    running.send_signal(number)
    assert finish(running).returncode != 0
    with redis.from_url(redis_url) as raw:
        assert (shell.leftovers(), raw.keys()) == ([], [])
    assert results(shell)["interrupted"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_before_the_features_are_read_leaves_nothing(shell, number):
    """The folder is made before the suite is imported, so there may be no report yet."""
    running = start(shell, "turnspec check", STUCK)
    assert until(lambda: any(shell.temporary.glob("turnspec-*")), PATIENCE)
    running.send_signal(number)
    assert finish(running).returncode != 0
    assert shell.leftovers() == []


def test_even_a_kill_leaves_no_process_or_folder(shell):
    running = start(shell, "turnspec check", STUCK)
    assert until(lambda: any(shell.temporary.glob("turnspec-*/workspace/stuck")), PATIENCE)
    assert "redis-server" in {process.name() for process in shell.processes()}
    running.kill()
    assert shell.leftovers() == []


def test_a_redis_that_will_not_start_is_named_with_the_end_of_its_log(shell):
    (program := shell.folder / "redis-server").write_text("#!/bin/sh\necho no room on the disk\nexit 1\n")
    program.chmod(0o700)
    done = finish(start(shell, "turnspec check", KEPT, PATH=f"{shell.folder}:{os.environ['PATH']}"))
    assert (done.returncode, shell.leftovers()) == (2, [])
    assert "Redis would not start. Its log ends: no room on the disk" in " ".join(done.stdout.split())


def test_a_pipeline_that_will_not_start_is_named_with_the_end_of_its_log(shell):
    done = finish(start(shell, "turnspec check", KEPT, REDIS_URL=f"unix://{shell.folder}/absent"))
    assert (done.returncode, shell.leftovers(), results(shell)["scenarios"][0]["status"]) == (
        2,
        [],
        "not_run",
    )
    assert "would not start" in done.stdout
    assert "Redis cannot be used (see REDIS_URL)" in done.stdout


def test_an_undefined_step_cannot_be_judged_and_is_shown_the_nearest(shell):
    done = finish(start(shell, "turnspec check", KEPT.replace("answer reads", "answer reeds")))
    assert (done.returncode, "the finished answer reads" in done.stdout) == (2, True)


def test_a_misspelt_tag_is_shown_the_nearest_in_a_feature_named_without_its_suffix(shell):
    (shell.folder / "mine.feature").write_text("@needs.resum\n" + KEPT)
    assert shell.run("turnspec", "check", "mine").returncode == 2
    said = results(shell)["scenarios"][0]["failure"]["message"]
    assert said == "There is no capability resum. The nearest tag is @needs.resume."


@pytest.mark.parametrize(
    ("arguments", "feature", "words"),
    [
        (["hapy_path"], KEPT, "Did you mean happy_path?"),
        (["--tags", "(a and"], KEPT, "--tags is not a tag expression"),
        ([], KEPT.replace("Feature", "Featur"), "mine.feature:1: “Featur: Tides”: a keyword"),
        ([], KEPT.encode("utf-16"), "save it as UTF-8"),
    ],
    ids=["misspelt", "tags", "grammar", "encoding"],
)
def test_a_mistake_gets_one_line(shell, arguments, feature, words):
    (shell.folder / "mine.feature").write_bytes(feature if isinstance(feature, bytes) else feature.encode())
    done = shell.run("turnspec", "check", "mine.feature", *arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert words in done.stderr


@pytest.mark.parametrize("named", ["TIDES.FEATURE", "tides", "."])
def test_a_feature_is_found_in_any_letter_case(shell, named):
    (shell.folder / "TIDES.FEATURE").write_text(KEPT)
    assert "1 passed" in shell.run("turnspec", "check", named).stdout


def test_features_in_linked_and_hidden_folders_are_run(shell):
    for folder in ("shared", "mine/.drafts"):
        (shell.folder / folder).mkdir(parents=True)
        (shell.folder / folder / "tides.feature").write_text(KEPT)
    (shell.folder / "mine" / "linked").symlink_to(shell.folder / "shared")
    assert "2 passed" in shell.run("turnspec", "check", "mine").stdout


def test_a_packaged_scenario_is_run_again_by_its_chapter_name(shell):
    shell.run("turnspec", "check", "happy_path", "--tags=TC-HP-01")
    rerun = results(shell)["scenarios"][0]["rerun"]
    assert rerun.startswith("turnspec check happy_path.feature:")
    assert "1 passed" in shell.run(*rerun.split()).stdout
