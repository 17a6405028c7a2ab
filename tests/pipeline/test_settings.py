from pathlib import Path

import pytest

from turnspec.common.errors import UsageError
from turnspec.harness.backends.reference.backend import pipeline_variables
from turnspec.pipeline.settings import load_settings


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_environment_overrides_env_local_which_overrides_env(monkeypatch):
    names = ["TURNSPEC_DEFAULT_MODEL", "TURNSPEC_INSTRUCTIONS", "TURNSPEC_KEY_PREFIX"]
    Path(".env").write_text("".join(f"{name}=env\n" for name in names))
    Path(".env.local").write_text("".join(f"{name}=local\n" for name in names[1:]))
    monkeypatch.setenv(names[0], "")
    monkeypatch.setenv(names[2], "shell")
    settings = load_settings()
    assert [settings.default_model, settings.instructions, settings.key_prefix] == ["env", "local", "shell"]
    assert [pipeline_variables()[name] for name in names] == ["env", "local", "shell"]


def test_a_file_as_people_save_it():
    lines = [
        "\ufeffopenai_api_key = 'sk-secret ' ",
        "",
        "export TURNSPEC_MAX_RUNNING=8 # for now",
        "TURNSPEC_CORS_ORIGINS=https://App.example/, http://localhost:5173",
        "ANOTHER_PROGRAMS=setting",
    ]
    Path(".env").write_bytes("\r\n".join(lines).encode())
    settings = load_settings()
    assert (settings.secrets(), settings.max_running) == (["sk-secret"], 8)
    assert settings.cors_origins == ["https://app.example", "http://localhost:5173"]
    assert "sk-secret" not in repr(settings)


@pytest.mark.parametrize(
    "line",
    [
        "TURNSPEC_MAX_RUNNING=0",
        "TURNSPEC_MAX_BODY_BYTES=4MB",
        "TURNSPEC_LOG_SECONDS=inf",
        "TURNSPEC_LEASE_SECONDS=1,5",
        "TURNSPEC_LEASE_SECONDS=0,500",
        "TURNSPEC_MAX_RUNNING=1 KiB",
        "TURNSPEC_WORKSPACE=absent",
        "TURNSPEC_DATA_DIR=~nobody-at-all/data",
        "TURNSPEC_AGENTS={counter}",
        "OPENAI_BASE_URL=localhost/v1",
    ],
)
def test_a_bad_value_is_named(line):
    Path(".env").write_text(line)
    with pytest.raises(UsageError, match=f"^{line.partition('=')[0]} is not valid"):
        load_settings()


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("TURNSPEC_MAX_RUNING", " Did you mean TURNSPEC_MAX_RUNNING?"),
        ("turnspec_redis_url", " Did you mean REDIS_URL?"),
        ("TURNSPEC_OPENAI_API_KEY", " Did you mean OPENAI_API_KEY?"),
        ("TURNSPEC_SERVICE_HOST", ""),
    ],
)
@pytest.mark.parametrize("in_a_file", [True, False])
def test_an_unknown_setting_is_named_with_the_nearest(name, advice, in_a_file, monkeypatch, caplog):
    if in_a_file:
        Path(".env.local").write_text(f"{name}=8\nTURNSPEC_MAX_WAITING=8\nOTHER=8\n")
    else:
        monkeypatch.setenv(name, "8")
    load_settings()
    assert caplog.messages == [f"{name.upper()} is not a setting, and is ignored.{advice}"]


@pytest.mark.parametrize("name", ["TURNSPEC_APIKEY", "TURNSPEC_API_KYE", "TURNSPEC_API_KEYS"])
def test_a_misspelt_key_is_refused_unless_there_is_a_key(name, monkeypatch):
    monkeypatch.setenv(name, "letmein")
    with pytest.raises(UsageError, match=f"^{name} is not a setting.*Did you mean TURNSPEC_API_KEY"):
        load_settings()
    monkeypatch.setenv("TURNSPEC_API_KEY", "opensesame")
    assert load_settings().secrets() == ["opensesame"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("TURNSPEC_API_KEY=\u201cletmein\u201d", ".env, line 3: TURNSPEC_API_KEY has curly quotes"),
        ("export openai_api_key = \u2018letmein\u2019", ".env, line 3: OPENAI_API_KEY has curly quotes"),
        ('TURNSPEC_API_KEY="letmein\u201d', ".env, line 3: TURNSPEC_API_KEY has curly quotes"),
        (
            "TURNSPEC_AGENTS={\u201ca\u201d: [\u201cb\u201d]}",
            "TURNSPEC_AGENTS is not valid: it has curly quotes",
        ),
        ('TURNSPEC_API_KEY="letmein', ".env, line 3: TURNSPEC_API_KEY cannot be read"),
        ("TURNSPEC_API_KEY: letmein", ".env, line 3: TURNSPEC_API_KEY cannot be read"),
    ],
)
def test_a_line_that_would_be_misread_is_named(line, message):
    Path(".env").write_text(f"OTHER=\u201cnot ours\u201d\r\n\r\n{line}\r\n")
    with pytest.raises(UsageError, match=f"^{message}") as refusal:
        load_settings()
    assert "letmein" not in str(refusal.value)


@pytest.mark.parametrize("written", ["Say \u201chi\u201d", '"\u201cHi\u201d is enough"', "Don\u2019t"])
def test_curly_quotes_inside_a_value_are_its_own(written):
    Path(".env").write_text(f"TURNSPEC_INSTRUCTIONS={written}")
    assert load_settings().instructions == written.strip('"')
