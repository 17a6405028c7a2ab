"""The samples in docs/reference/python-api.md run as they are written."""

import shutil
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from tests.harness.shell import shell_in
from tests.project.samples import sample
from turnspec.client import StreamHydrator
from turnspec.harness import Harness

ROOT = Path(__file__).parents[2]


@pytest.fixture
def shop(tmp_path, monkeypatch):
    (tmp_path / "shop.py").write_text(sample("guides/pipeline.md", "python", "# shop.py"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


def test_the_client(capsys):
    with Harness() as harness:
        exec(
            sample("reference/python-api.md", "python", "import Client").replace(
                "http://127.0.0.1:4010", harness.url
            ),
            {},
        )
    assert capsys.readouterr().out.split()[-1] == "response_done"


def test_the_harness(shop):
    (shop / "test_shop.py").write_text(sample("reference/python-api.md", "python", "import Harness"))
    with shell_in(shop) as shell:
        assert "1 passed" in shell.run("pytest").stdout


def test_the_app(shop, monkeypatch):
    shutil.copytree(ROOT / "fixtures", shop / "fixtures")
    monkeypatch.setenv("TURNSPEC_DATA_DIR", str(shop / "data"))
    exec(sample("reference/python-api.md", "python", "import create_app"), names := {})
    with TestClient(names["app"]) as http:
        run = http.post("/api/v2/submit", json={"prompt": "Tell me a fun fact."}).json()
        lines = http.get(run["streamUrl"]).text.splitlines()
    events = [line.removeprefix("data:") for line in lines if line.startswith("data:")]
    assert StreamHydrator().hydrate_from_events(events).text == "Honey never spoils if it is kept sealed."


def test_another_provider(shop):
    (shop / "parrot.py").write_text(sample("reference/python-api.md", "python", "class Parrot"))
    with Harness(model_factory="parrot:Parrot") as harness:
        assert harness.hydrate(harness.submit("Pieces of eight")).text == "Pieces of eight"
