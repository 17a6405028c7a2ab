import re
from pathlib import Path

import pytest

from turnspec._errors import UsageError
from turnspec._suite_files import SUITE
from turnspec.harness._reference import surroundings
from turnspec.pipeline import Settings
from turnspec.pipeline._settings import load_settings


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
    assert [surroundings()[name] for name in names] == ["env", "local", "shell"]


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


def test_the_manual_lists_every_setting_with_its_default():
    page = (SUITE / "docs" / "pipeline.md").read_text().partition("## Settings")[2].partition("\n## ")[0]
    listed = dict(re.findall(r"^\| `([A-Z_]+)` \| (.+?) \|", page, re.MULTILINE))
    defaults = Settings()
    for name, field in Settings.model_fields.items():
        shown, default = (
            listed.pop((name if field.validation_alias else f"turnspec_{name}").upper()),
            getattr(defaults, name),
        )
        if isinstance(default, int | float):
            number, _, unit = shown.replace(",", "").partition(" ")
            assert float(number) * {"": 1, "KiB": 2**10, "MiB": 2**20}[unit] == default, name
        elif name != "data_dir":
            assert shown == (f"`{default}`" if default else "none"), name
    assert listed == {}
