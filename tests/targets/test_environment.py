"""What a command gets of the shell's variables, and of its own `.env`."""

import pytest

from tests.targets.outgoing import started, variables_of, write_target
from turnspec.harness import CannotTell
from turnspec.harness.backends.isolation.databases import names_remote_database

REMOTE = "DATABASE_URL=postgres://app:hunter2@db.test/app"


def test_neither_the_shell_nor_the_env_file_gives_it_anything_real(tmp_path, monkeypatch):
    real = (
        "GROQ_API_KEY",
        "OPENAI_API_BASE",
        "DATABASE_URL",
        "STRIPE_KEY",
        "UV_PUBLISH_TOKEN",
        "AWS_PROFILE",
    )
    for name in real:
        monkeypatch.setenv(name, "the-real-one")
    for name in ("LC_TIME", "npm_config_fund", "FLAVOUR"):
        monkeypatch.setenv(name, "C")
    (tmp_path / ".env").write_text("OPENAI_API_BASE=the-real-one\nGEMINI_API_KEY=the-real-one\nTHEME=dark")
    file = write_target(tmp_path, FLAVOUR="${FLAVOUR}", NODE_OPTIONS="--no-warnings")
    with started(file) as (backend, provider):
        got = variables_of(backend)
        assert (got["OPENAI_API_BASE"], got["GROQ_API_KEY"]) == (f"{provider.url}/v1", provider.key)
    assert [name for name, text in got.items() if "the-real-one" in text] == []
    assert [got[name] for name in ("LC_TIME", "npm_config_fund", "FLAVOUR", "THEME")] == [*"CCC", "dark"]
    assert got["NODE_OPTIONS"].endswith('.cjs" --no-warnings')


def test_a_backend_on_azure_gets_nothing_that_langchain_refuses(tmp_path):
    with started(write_target(tmp_path, AZURE_OPENAI_ENDPOINT="{provider}")) as (backend, _):
        assert not {"OPENAI_API_BASE", "OPENAI_API_TYPE"} & variables_of(backend).keys()


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("app/.env", REMOTE),
        ("app/.env.local", f"\ufeff\r\nexport {REMOTE.replace('=', ' = ')} # live\r\n"),
        ("app/.env.production", REMOTE),
        ("app/server/.env", REMOTE),
        ("app/live.env", REMOTE),
        (".env", REMOTE),
    ],
)
def test_a_database_on_another_machine_stops_the_start(tmp_path, file, text):
    (tmp_path / "app" / "server").mkdir(parents=True)
    (tmp_path / file).write_text(text)
    target = write_target(tmp_path / "app", command="touch ran # server.main:app --env-file=live.env")
    with pytest.raises(CannotTell, match="on another machine, in DATABASE_URL") as refusal, started(target):
        pass
    assert "hunter2" not in str(refusal.value)
    assert not (tmp_path / "app" / "ran").exists()


def test_it_starts_once_the_variable_is_set(tmp_path):
    (tmp_path / ".env").write_text(REMOTE)
    with started(write_target(tmp_path, DATABASE_URL="sqlite://")) as (backend, _):
        assert variables_of(backend)["DATABASE_URL"] == "sqlite://"


@pytest.mark.parametrize(
    "line",
    [
        "STORE=postgresql+asyncpg://u:p/w@db.test:5432/app",
        "STORE=mongodb://localhost:27017,b.test:27017/app",
        "STORE=mongodb+srv://u:p@cluster.test",
        "CACHE=rediss://:p@[2001:db8::1]:6380/0",
        "STORE=jdbc:mysql://db.test/app",
        "STORE=postgres:///app?host=db.test",
        "STORE=host=db.test dbname=app",
        "ConnectionStrings__Main=Server=tcp:db.test,1433;Database=app",
        "DB_HOST=db.test",
        "PGHOST=192.0.2.7",
        "NEXT_PUBLIC_SUPABASE_URL=https://project.test",
        "upstash_redis_rest_url=https://cache.test",
    ],
)
def test_these_name_a_database_elsewhere(line):
    assert names_remote_database(*line.split("=", 1))


@pytest.mark.parametrize(
    "line",
    [
        "DATABASE_URL=postgres://u:p@ss@LOCALHOST:5432/app?sslmode=disable",
        "DATABASE_URL=postgresql://postgres@/app?host=/run/postgresql",
        "DATABASE_URL=postgresql://%2Frun%2Fpostgresql/app",
        "DATABASE_URL=sqlite+aiosqlite:///./app.db",
        "DATABASE_URL=file:./dev.db",
        "DATABASE_URL=:memory:",
        "DATABASE_URL=app.db",
        "DATABASE_URL=data/app.sqlite3",
        "REDIS_URL=redis://[::1]:6379",
        "STORE=Server=localhost\\SQLEXPRESS;Database=app",
        "DB_HOST=127.0.0.1",
        "DB_NAME=app",
        "DB_USE_REMOTE_HOST=false",
        "SITE_URL=https://shop.test",
        "FEEDBACK_URL=https://shop.test",
    ],
)
def test_these_do_not(line):
    assert not names_remote_database(*line.split("=", 1))


def test_a_failed_start_names_what_was_withheld(tmp_path, monkeypatch):
    for name in ("SESSION_SECRET", "MAIL_FROM", "NOT_MENTIONED"):
        monkeypatch.setenv(name, "the-real-one")
    file = write_target(tmp_path, command="echo SESSION_SECRET and mail_from are not in PATH; exit 1")
    with (
        pytest.raises(CannotTell, match="mentions MAIL_FROM, SESSION_SECRET, which") as failure,
        started(file),
    ):
        pass
    assert 'MAIL_FROM = "${MAIL_FROM}"' in str(failure.value)
    assert "the-real-one" not in str(failure.value)
