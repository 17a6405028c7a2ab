"""No output shows a secret, however it arose, was written or was cut."""

import json
import signal
from base64 import b64encode
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.harness.shell import PATIENCE, shell_in
from tests.report.leaky_project import KEY_MARK, LEAKY, MARK, asking, project
from turnspec.harness import BrokenPromise, CannotTell
from turnspec.harness._waiting import until
from turnspec.harness.secrets import SECRETS, Secrets
from turnspec.report.text import Censor

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
LONG = "".join(f"{number * 7919:x}" for number in range(100, 180))
TELLING_STEP = """from behave import then

@then("a step tells all")
def tells(context):
    print(settings := open(".env").read())
    assert not settings, settings
"""
IN_BASIC = b64encode(b"app:Zq7-database").decode()[6:]


@pytest.fixture
def shell(tmp_path):
    with shell_in(tmp_path) as made:
        yield made


def expect_no_secret(shell, *command, code, stop_at=None):
    process = shell.start(*command)
    if stop_at:
        assert until((shell.folder / stop_at).exists, PATIENCE)
        process.send_signal(signal.SIGINT)
    outputs = {"console": "".join(process.communicate(timeout=PATIENCE))}
    assert process.returncode == code, outputs
    for folder in ("reports", "findings"):
        outputs |= {file.name: file.read_text() for file in (shell.folder / folder).rglob("*.*")}
    assert [
        name for name, text in outputs.items() if MARK in text or KEY_MARK in text or IN_BASIC in text
    ] == []
    assert "[hidden" in outputs["console"]
    return outputs


def test_a_check_in_several_jobs_shows_none(shell):
    project(shell, "none", asking("Secrets?"), asking("Well?"), asking("Secrets?"))
    command = ("turnspec", "check", "own.feature", "--jobs=2", "--junit=reports/junit", "--verbose")
    outputs = expect_no_secret(shell, *command, code=1)
    assert {"results.json", "index.html", "summary.md", "TESTS-own.xml"} <= outputs.keys()
    assert "postgres://app:[hidden]@localhost/app" in outputs["results.json"]


def test_plain_behave_shows_none(shell):
    project(shell, "none", asking("Secrets?"), "Scenario: Own\nThen a step tells all\n")
    (shell.folder / "steps").mkdir()
    (shell.folder / "steps/own.py").write_text(TELLING_STEP)
    (shell.folder / "behave.ini").write_text("[behave]\nrunner = turnspec.runner:Runner\n")
    expect_no_secret(shell, "behave", "own.feature", code=1)


def test_an_exploration_shows_none(shell):
    project(shell, "tells")
    expect_no_secret(shell, "turnspec", "explore", "--seed=1", code=1, stop_at="findings")
    assert any((shell.folder / "findings").iterdir())


def test_init_shows_none(shell):
    project(shell, "dies")
    (shell.folder / "turnspec.toml").unlink()
    (shell.folder / ".env.local").write_text("\ufeffexport signing_key='Zq7-signing'\r\n")
    command = f"SIGNING_KEY=Zq7-signing {' '.join(LEAKY)} dies"
    expect_no_secret(shell, "turnspec", "init", "--url=http://127.0.0.1:{port}", "--command", command, code=2)


def test_an_exceptions_text_shows_none():
    SECRETS.add(LONG)
    broken = BrokenPromise(f"It said {LONG}.", seen="." * 500 + LONG)
    assert LONG[:8] not in f"{broken} {broken!r} {CannotTell(LONG)}"
    assert broken.seen.endswith(LONG)


@pytest.mark.parametrize(
    "spell",
    [
        quote_plus,
        quote,
        lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
        lambda text: json.dumps(json.dumps(text)[1:-1])[1:-1],
    ],
)
@pytest.mark.parametrize("secret", ['a b"é/1', 'pass wörd "1" & more/than that'])
def test_each_encoding_is_hidden(secret, spell):
    assert Secrets(secret).hide(f"<{spell(secret)}>") == "<[hidden]>"


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_a_password_is_hidden_in_basic_authentication(user):
    shown = Secrets("swordfish").hide(b64encode(f"{user}:swordfish".encode()).decode())
    assert len(shown.rstrip("=").replace("[hidden]", "")) <= 6


@seeded
@given(st.integers(0, len(LONG) - 16), st.integers(16, len(LONG)), st.integers(0, 9))
def test_any_part_of_a_long_secret_is_hidden(start, length, margin):
    shown = Secrets(LONG).hide(" " * margin + LONG[start : start + length])
    assert len(shown.strip().replace("[hidden]", "")) <= 6


@pytest.mark.parametrize(
    "settings",
    [
        {"USE_AUTH": "true", "API_KEY": "1", "DB_PASSWORD": "test", "MAX_TOKENS": "4096"},
        {"AUTH_URL": "http://localhost:3000/api", "AUTH_PROVIDER": "keycloak", "SORT_KEY": "answer"},
        {"AUTH_HOST": "localhost:3000", "token_expiry": "2026-03-02T09:30:00Z"},
        '{"token": "Octopuses", "prompt_tokens": 4096, "token_type": "bearer"}',
    ],
)
def test_what_is_no_secret_spoils_no_report(settings):
    (secrets := Secrets()).add_fields(settings)
    text = "1 test is true: Octopuses answer in 4096 at http://localhost:3000/api by keycloak, as a bearer"
    assert secrets.hide(text := f"2026-03-02T09:31:00Z {text}") == text


@pytest.mark.parametrize(
    "address",
    [
        "/srv/apps/long-conversation-store-2/data",
        "sqlite:////srv/ourConversationHistory/app.db",
        "http://localhost:3000/api/conversation_messages",
        "{here}/x9f3k2-conversation-7c1e0b/data",
        "sqlite:///{here}/x9f3k2-conversation-7c1e0b/app.db",
    ],
)
def test_a_long_name_in_a_path_is_no_secret(address, tmp_path):
    (tmp_path / "x9f3k2-conversation-7c1e0b").mkdir()
    (secrets := Secrets()).add_fields({"DATA": address.format(here=tmp_path)})
    assert secrets.known() == []


@pytest.mark.parametrize(
    ("address", "secret"),
    [
        ("https://hooks.test/services/{}", "Zq7pLm2Xv9Rt4Kw8Nb3Hd6Ys"),
        ("https://hooks.test/services/{}", "qwzkxjvbnmplrtghdfsycueo"),
        ("/tmp/{}/chat", "3f2b8c1e-9d47-4a60-b5e2-7c0a1d9e8f34"),
        ("https://hooks.test/in?sig={}", "correct-horse-battery-staple"),
    ],
)
def test_a_key_in_an_address_is_a_secret(address, secret):
    (secrets := Secrets()).add_fields({"DATA": address.format(secret)})
    assert secrets.known() == [secret]


def test_a_field_within_a_field_is_followed_only_so_far():
    (secrets := Secrets()).add_fields("token=" * 1300)
    assert len(secrets.known()) <= 3


def test_texts_that_differ_only_in_their_secrets_still_differ():
    censor = Censor(Secrets("first-key-1", "other-key-2"))
    assert censor.compared("Use first-key-1", "Use other-key-2") == ("Use [hidden 1]", "Use [hidden 2]")
