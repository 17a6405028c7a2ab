"""What a behave run leaves in results.json, whichever way it goes."""

import json

import pytest

from tests.report.evidence import KEY
from tests.report.sample import CONSOLE

HAPPY_PATH = "features/happy_path.feature"
TROUBLE = "features/trouble.feature"


def test_the_six_statuses_stay_distinct(run):
    expected = {
        "A short answer": "passed",
        "A word is repeated": "failed",
        "A known fault": "expected_failure",
        "A worker is killed": "unsupported",
        "A hook fails": "error",
        "A sentence is misspelt": "error",
        "Left for later": "not_run",
    }
    assert expected.items() <= run.statuses().items()


def test_the_file_has_the_published_shape(run):
    results = json.loads(run.text_of("results.json"))
    published = {
        "feature": "An ordinary turn",
        "name": "A short answer",
        "tags": ["TC-HP-01"],
        "status": "passed",
    }
    assert results["format"] == 1
    assert published.items() <= results["scenarios"][0].items()


def test_chapters_follow_the_readme(run):
    assert [feature.file for feature in run.results.features] == [
        HAPPY_PATH,
        TROUBLE,
        "features/budget.feature",
    ]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_descriptions_keep_their_paragraphs(project, ending):
    lines = [
        "Feature: Prose",
        "  One",
        "  line.",
        "  # a comment",
        "  ",
        "  Two.",
        "  Scenario: S",
        "Given a backend",
    ]
    run = project.behave(project.add_feature(ending.join(lines)))
    assert run.results.features[0].description == ["One\nline.", "Two."]


def test_steps_after_a_failure_are_not_run(run):
    assert [step.status for step in run.scenario("A word is repeated").steps] == [
        "passed",
        "failed",
        "not_run",
    ]


def test_a_step_that_was_not_checked_says_why(run):
    step = run.scenario("The store cannot be seen").steps[-1]
    assert (step.status, step.note) == ("not_checked", "the store is out of reach")


def test_a_misspelt_sentence_is_shown_the_nearest_one(run):
    assert run.scenario("A sentence is misspelt").failure.message.endswith('When the model answers "{text}"')


def test_a_pass_whose_cleanup_fails_is_an_error(project):
    run = project.behave(project.add_feature("Feature: F\n@bad_cleanup\nScenario: S\nGiven a backend"))
    assert run.statuses() == {"S": "error"}
    assert "the server would not stop" in run.scenario("S").failure.message


def test_the_rerun_command_runs_one_row_alone(run, project):
    command, *arguments = run.scenario("Some rows fail -- @1.2").rerun.split()
    statuses = project.behave(*arguments).statuses()
    assert command == "behave"
    assert {name for name, status in statuses.items() if status != "not_run"} == {"Some rows fail -- @1.2"}


@pytest.mark.parametrize(
    ("arguments", "exit_code", "headline", "banner"),
    [
        ([HAPPY_PATH], 0, "The promise is kept", "**Partial run.** It covers 1 of 3 chapters."),
        (["--tags=TC-HP-01"], 0, "The promise is kept where checked", "14 of 15 scenarios did not run."),
        (["--tags=known"], 0, "0 of 1 checked promise kept, 1 known to be broken", "Partial run"),
        (["--tags=needs.processes"], 2, "Nothing was checked", "Partial run"),
        ([TROUBLE], 1, "2 of 4 checked promises broken, 1 more known to be broken", "Partial run"),
        ([TROUBLE, "--stop"], 1, "1 of 1 checked promise broken", "Partial run"),
        (["--tags=error"], 2, "Could not tell", "Partial run"),
        (["--tags=nothing"], 2, "Could not tell", "15 of 15 scenarios did not run."),
        ([HAPPY_PATH, "--dry-run"], 2, "No mistake found in 4 scenarios", "**Dry run.**"),
        (["-D", "problem=Redis did not start."], 2, "Could not tell", "problem.** Redis did not start."),
    ],
)
def test_the_verdict_says_how_much_was_run(project, arguments, exit_code, headline, banner):
    run = project.behave(*arguments)
    first_line, rest = run.text_of("summary.md").split("\n", 1)
    assert run.results.exit_code == exit_code
    assert first_line.endswith(headline)
    assert banner in rest
    assert "Interrupted" not in rest


def test_a_whole_run_has_no_banner(project):
    for name in ("trouble", "budget"):
        (project.folder / f"features/{name}.feature").unlink()
    assert 'class="notice' not in project.behave().text_of("index.html")


def test_a_problem_with_the_run_puts_its_failures_in_doubt(run):
    assert run.results.model_copy(update={"problem": "The backend never called the model."}).exit_code == 2


def test_an_interrupted_run_keeps_what_it_learnt_and_lists_the_rest(project):
    project.add_feature(
        "Feature: F\nScenario: Before\nGiven a backend\nScenario: During\nWhen someone presses Ctrl-C"
    )
    run = project.behave("-D", "junit_dir=reports")
    statuses = run.statuses()
    assert (statuses["Before"], statuses["During"], statuses["A short answer"]) == (
        "passed",
        "not_run",
        "not_run",
    )
    assert run.results.exit_code == 2
    assert "<b>Interrupted run.</b>" in run.text_of("index.html")
    assert 'errors="1"' in run.text_of("TESTS-turnspec.run.xml")

    project.behave(HAPPY_PATH, "-D", "junit_dir=reports")
    assert not (run.folder / "TESTS-turnspec.run.xml").exists()


def test_the_console_keeps_its_output_and_ends_with_the_page(project):
    run = project.behave(HAPPY_PATH)
    assert "Scenario: A short answer" in run.output
    assert run.output.endswith("Report: reports/index.html\n")
    assert not list(project.folder.glob("*.output"))


def test_behaves_own_formats_and_junit_work_beside_it(project):
    run = project.behave(HAPPY_PATH, "-f", "json", "-o", "own.json", "--junit")
    assert json.loads((project.folder / "own.json").read_text())[0]["name"] == "An ordinary turn"
    assert {path.name for path in run.folder.iterdir()} == {
        "TESTS-features.happy_path.xml",
        "index.html",
        "results.json",
        "summary.md",
    }


def test_listing_the_steps_leaves_the_report_alone(project):
    run = project.behave("--steps-catalog")
    assert "the model answers" in run.output
    assert not run.folder.exists()


def test_a_folder_that_cannot_be_written_is_named_in_one_line(project):
    run = project.behave(HAPPY_PATH, *CONSOLE, "-D", "report_dir=behave.ini/report")
    assert run.output.endswith("behave.ini/report: Not a directory.\n")


def test_the_glossary_borrows_examples_from_chapters_that_did_not_run(project):
    project.add_feature("This file is not Gherkin.")
    glossary = {entry.pattern: entry for entry in project.behave(HAPPY_PATH).results.glossary}
    own, borrowed = glossary['the model answers "{text}"'], glossary["these are measured:"]
    assert (own.example.text, own.scenario) == (
        'the model answers "The train leaves at nine"',
        "a-short-answer",
    )
    assert (borrowed.example.table[0], borrowed.scenario) == (["name", "measured", "budget"], None)
    assert glossary["someone presses Ctrl-C"].example is None


def test_a_sentence_for_any_keyword_is_filed_where_the_features_first_use_it(project):
    feature = project.add_feature(
        "Feature: F\nScenario: S\nGiven a backend\nAnd 2 readers wait\nWhen 3 readers wait"
    )
    glossary = {entry.pattern: entry for entry in project.behave(feature).results.glossary}
    used, unused = glossary["{count} readers wait"], glossary["the clock reads {number}"]
    assert (used.keyword, used.also, used.example.text) == ("Given", ["When"], "2 readers wait")
    assert (unused.keyword, unused.also) == ("Any", [])


def test_no_file_and_no_line_shows_a_key(run):
    texts = [run.output, *(path.read_text() for path in run.folder.rglob("*.*"))]
    assert [text for text in texts if KEY in text] == []
    assert "[hidden]" in run.text_of("index.html")


def test_enormous_evidence_is_cut_to_fit_and_says_so(project):
    scenario = "Scenario: Long\nWhen the model answers at enormous length\n"
    run = project.behave(project.add_feature("Feature: F\n" + scenario * 10), "-f", "null")
    results = run.text_of("results.json")
    assert len(run.text_of("index.html").encode()) < 1_000_000
    assert len(results.encode()) < 4_000_000
    assert results.count("Redis is stopped") == 10
    for mark in (" characters cut", " values cut", '{"cut":'):
        assert mark in results
