"""`turnspec check` and `turnspec init` in a user's own folder."""

import json
import re
import sys
from pathlib import Path

import pytest

from tests.project.samples import sample
from turnspec.harness import Harness, Target, load_target
from turnspec.harness.backends.ports import free_port
from turnspec.harness.capabilities import with_implied
from turnspec.harness.drivers.protocols import PROTOCOLS

BACKEND = [sys.executable, str(Path(__file__).with_name("backend.py"))]
STEPS_PAGE = "guides/own-steps.md"
STARTED = f'url = "http://127.0.0.1:{{port}}"\ncommand = {json.dumps(BACKEND)}\n'
PLAIN = STARTED + "capabilities = []\n"
FIRST_CONDITION = ("happy_path", "--tags=TC-HP-01")
SECRET = "hunter2-is-long-enough"


def check(shell, settings, *arguments, **variables):
    (shell.folder / "turnspec.toml").write_text(settings)
    done = shell.run("turnspec", "check", *arguments, **variables)
    file = shell.folder / "reports" / "results.json"
    scenarios = json.loads(file.read_text())["scenarios"] if file.exists() else []
    done.statuses = {each["name"]: each["status"] for each in scenarios if each["status"] != "not_run"}
    return done


def write(shell, name, text):
    (path := shell.folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_the_earlier_generation_keeps_what_it_claims_and_nothing_is_left(shell):
    claims = 'capabilities = ["contract", "cursors", "history", "replay", "resume", "store"]\n'
    unknown_turn = "Scenario: Watching a turn that was never asked"
    source = (Path(__file__).parents[2] / "features" / "reconnecting.feature").read_text()
    line = source[: source.index(unknown_turn)].count("\n") + 1
    done = check(shell, STARTED + claims, "happy_path", f"reconnecting:{line}")
    assert done.returncode == 0, done.stdout
    assert sorted(done.statuses.values()) == ["passed"] * 5 + ["unsupported"] * 6
    assert "does not claim to show the model's thinking (reasoning)" in done.stdout
    assert "does not claim to report token counts (usage)" in done.stdout
    assert shell.leftovers() == []


def test_a_claim_that_is_not_kept_fails(shell):
    done = check(shell, STARTED + 'capabilities = ["usage"]', "happy_path", "--tags=TC-HP-07")
    assert (done.returncode, [*done.statuses.values()]) == (1, ["failed", "failed"])  # and its law


def test_a_restart_really_kills_the_backend(shell):
    done = check(shell, STARTED + 'capabilities = ["restart", "store"]\npatience_seconds = 2', "crashes")
    assert done.statuses["The whole backend is killed after a turn"] == "failed"
    assert "When the whole backend" not in done.stdout
    assert "The store still had no finished turn" in done.stdout


@pytest.mark.parametrize(
    ("name", "code", "status", "words"),
    [
        ("Token counts reach the reader and the store", 0, "expected_failure", "We count nothing"),
        ("A simple answer from OpenAI", 1, "failed", "no longer belongs in expected_failures"),
    ],
)
def test_an_expected_failure_must_fail(shell, name, code, status, words):
    claims, tag = ([], "TC-HP-01") if code else (["usage"], "TC-HP-07")
    settings = (
        f'{STARTED}edition = 1\ncapabilities = {claims}\n[expected_failures]\n"{name}" = "We count nothing."'
    )
    done = check(shell, settings, "happy_path", f"--tags={tag}")
    assert (done.returncode, done.statuses) == (code, {name: status})
    assert words in done.stdout


def test_an_expected_failure_that_names_nothing_is_shown_the_nearest(shell):
    done = check(
        shell, PLAIN + '[expected_failures]\n"The model declines: gpt-5-mini" = "Why."', "happy_path"
    )
    assert done.returncode == 2
    assert 'The nearest is "The model declines (gpt-5-mini)"' in done.stderr


def test_a_backend_that_never_calls_the_model_is_told_so_once(shell):
    done = check(shell, PLAIN + '[environment]\nCANNED = "Hello"', "happy_path")
    assert (done.returncode, done.statuses) == (2, {})
    assert done.stdout.count("never called the scripted model") == 1
    assert "OPENAI_BASE_URL=http://127.0.0.1:" in done.stdout
    assert "Hello" in done.stdout


def test_a_backend_may_read_the_models_address_from_any_variable(shell):
    settings = PLAIN + '[environment]\nMODEL_VARIABLE = "LLM"\nLLM = "{provider}/v1"'
    assert check(shell, settings, *FIRST_CONDITION).returncode == 0


@pytest.mark.parametrize(("key", "code"), [(SECRET, 0), ("another", 2)])
def test_a_secret_reaches_the_backend_and_no_report(shell, key, code):
    settings = f'{PLAIN}[headers]\nauthorization = "Bearer ${{TOKEN}}"\n[environment]\nKEY = "{key}"'
    done = check(shell, settings, *FIRST_CONDITION, "--junit=reports", TOKEN=SECRET)
    assert done.returncode == code
    assert ("is not the key" in done.stdout) == bool(code)
    assert SECRET not in "".join([done.stdout, *map(Path.read_text, (shell.folder / "reports").iterdir())])


def test_a_command_that_fails_is_quoted_without_its_secrets(shell):
    settings = 'url = "http://127.0.0.1:{port}"\ncommand = "echo no database at $DB; exit 3"\n'
    done = check(shell, settings + '[environment]\nDB = "${TOKEN}"', "happy_path", TOKEN=SECRET)
    assert done.returncode == 2
    assert "exited with 3" in done.stdout
    assert "no database at" in done.stdout
    assert SECRET not in done.stdout


def test_a_backend_that_never_gets_ready_cannot_be_judged(shell):
    done = check(shell, PLAIN + 'ready = "/health"\nstart_seconds = 0.5', "happy_path")
    assert done.returncode == 2
    assert "not ready within 0.5 s" in done.stdout
    assert shell.leftovers() == []


def test_a_backend_that_is_not_running_cannot_be_judged(shell):
    port = free_port()
    done = check(shell, f'url = "http://127.0.0.1:{port}"\nprovider_port = {free_port()}', "happy_path")
    assert done.returncode == 2
    assert f"Nothing answers at http://127.0.0.1:{port}" in done.stdout


def test_the_command_can_have_a_redis_that_goes_with_the_run(shell):
    ping = "import os, redis; redis.from_url(os.environ['REDIS_URL']).ping()"
    command = json.dumps(f'{sys.executable} -c "{ping}" && {" ".join(BACKEND)}')
    settings = f'url = "http://127.0.0.1:{{port}}"\ncommand = {command}\nredis = true\ncapabilities = []'
    assert check(shell, settings, *FIRST_CONDITION).returncode == 0
    assert shell.leftovers() == []


def test_the_manuals_driver_checks_a_protocol_of_its_own(shell):
    write(shell, "plain_driver.py", sample("guides/own-driver.md", "python", "class PlainDriver"))
    done = check(shell, STARTED + 'driver = "plain_driver:PlainDriver"', "happy_path")
    assert done.returncode == 0, done.stdout
    assert [*done.statuses.values()].count("passed") == 2


def test_own_features_and_steps_run_beside_ours_and_reach_the_report(shell):
    assert shell.run("turnspec", "init").returncode == 0
    write(shell, "steps/ours.py", sample(STEPS_PAGE, "python", "from behave"))
    write(
        shell,
        "features/kindness.feature",
        sample(STEPS_PAGE, "gherkin", "Feature:").replace("Be brief", "Be kind"),
    )
    done = check(shell, PLAIN, "--tags=not @needs.* or @TC-HP-*", "features", "happy_path")
    assert done.returncode == 0, done.stdout
    assert done.statuses["A customer asks about opening hours"] == "passed"
    assert done.statuses["The house style reaches the model"] == "passed"
    assert "the model is told" in (shell.folder / "reports" / "index.html").read_text()
    write(shell, "features/kindness.feature", sample(STEPS_PAGE, "gherkin", "Feature:"))
    assert check(shell, PLAIN, "kindness").returncode == 1


def test_own_features_run_by_default_from_any_folder(shell):
    shell.run("turnspec", "init", "app")
    write(shell, "app/turnspec.toml", PLAIN)
    write(
        shell,
        "app/features/first.feature",
        "@ours\n" + (shell.folder / "app/features/first.feature").read_text(),
    )
    done = check(shell, "not = toml = at all", "--config=app/turnspec.toml", "--tags=ours")
    assert (done.returncode, done.statuses) == (0, {"A customer asks about opening hours": "passed"})


def test_steps_that_do_not_load_are_named_with_their_line(shell):
    shell.run("turnspec", "init")
    write(shell, "features/steps/ours.py", "import os\nimport no_such_module\n")
    done = check(shell, PLAIN, "first")
    assert done.returncode == 2
    assert "ours.py:2: the steps do not load: ModuleNotFoundError" in done.stderr


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_init_writes_a_file_whose_every_suggestion_loads(shell, protocol, monkeypatch):
    assert shell.run("turnspec", "init", "--protocol", protocol).returncode == 0
    file = shell.folder / "turnspec.toml"
    assert load_target(file).claims() == with_implied(PROTOCOLS[protocol].capabilities)
    monkeypatch.setenv("MY_API_KEY", SECRET)
    file.write_text(re.sub(r'(?m)^( *)# (?=\w+ = |\[|")', r"\1", file.read_text()))
    assert load_target(file).claims() > set(
        filter(PROTOCOLS[protocol].can_check, {"tools", "restart", "workspace"})
    )


def test_init_overwrites_nothing(shell):
    write(shell, "features/first.feature", "Feature: Mine")
    assert shell.run("turnspec", "init").returncode == 0
    write(shell, "turnspec.toml", "# mine")
    assert shell.run("turnspec", "init").returncode == 2
    assert (shell.folder / "features" / "first.feature").read_text() == "Feature: Mine"
    assert (shell.folder / "turnspec.toml").read_text() == "# mine"


def test_a_target_serves_pytest_users_too():
    with Harness(
        Target(url="http://127.0.0.1:{port}", command=BACKEND, capabilities=frozenset({"store"}))
    ) as harness:
        harness.submit("Say hello.")
        assert harness.hydrate().text == harness.get_persisted_response().text == "Hello there!"
