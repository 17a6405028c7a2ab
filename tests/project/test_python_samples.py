"""The manual's Python samples run as they are written, and the methods in its tables exist."""

import re
import shutil
from pathlib import Path

import openai
import pytest
from fastapi.testclient import TestClient

from tests.harness.shell import shell_in
from tests.project.samples import DOCS, blocks, sample
from turnspec.client import Client, StreamHydrator
from turnspec.harness import Harness
from turnspec.replay import CallTool, Reply, Say, ScriptedProvider

ROOT = Path(__file__).parents[2]
MODEL_PAGE = "reference/scripted-model.md"
PAGES = [ROOT / "README.md", *DOCS.rglob("*.md")]


def test_some_test_takes_each_sample():
    taken = set()
    for file in ROOT.glob("tests/*/*.py"):
        text = file.read_text()
        constants = dict(re.findall(r'^(\w+) = "(.*)"$', text, re.MULTILINE))
        for page, words in re.findall(r'sample\(\s*"?([\w/.-]+)"?, "python"(?:, "([^"]*)")?', text):
            if (page := constants.get(page, page)).endswith(".md"):
                taken.add(sample(page, "python", words))
    assert [block for page in PAGES for block in blocks(page, "python") if block not in taken] == []


def test_each_method_in_a_table_is_public_and_takes_those_arguments():
    listed = re.findall(r"\.(\w+)\((.*)\)$", (DOCS / "public-names.txt").read_text(), re.MULTILINE)
    cells = [cell for page in PAGES for cell in re.findall(r"^\| (`.*?) \|", page.read_text(), re.MULTILINE)]
    calls = [call for cell in cells for call in re.findall(r"`([a-z_]+)\((.*?)\)`", cell)]
    assert len(calls) > 30
    for name, arguments in calls:
        keywords = {*re.findall(r"(\w+)=", arguments)}
        signatures = [real for each, real in listed if each == name]
        assert any("**" in real or keywords <= {*re.findall(r"\w+", real)} for real in signatures), name


@pytest.fixture
def shop(tmp_path, monkeypatch):
    (tmp_path / "shop.py").write_text(sample("guides/pipeline.md", "python", "# shop.py"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def harness(tmp_path_factory):
    folder = tmp_path_factory.mktemp("refunds")
    (folder / "refunds.py").write_text(
        sample("guides/pipeline.md", "python", "@needs_approval") + "tools = [refund]"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        with Harness(tools="refunds:tools") as started:
            yield started


def test_the_client(harness, capsys):
    code = sample("reference/python-api.md", "python", "import Client")
    exec(code.replace("http://127.0.0.1:4010", harness.url), {})
    assert capsys.readouterr().out.split()[-1] == "response_done"


def test_the_tool_that_needs_approval(harness):
    harness.provider.script(
        "Refund it.", [Reply((CallTool("refund", '{"order": "7"}'),)), Reply((Say("Done."),))]
    )
    with Client(harness.url) as client:
        held = client.hydrate(client.submit("Refund it.", model="gpt-5-mini").run_id)
        assert [each.name for each in held.approval_requests] == ["refund"]
        allowed = client.hydrate(client.decide(held, approved=True).run_id)
    assert "Order 7 is refunded" in allowed.model_dump_json()


def test_the_scripted_model():
    exec(sample(MODEL_PAGE, "python", "import openai"), names := {})
    with ScriptedProvider() as model, openai.OpenAI(base_url=f"{model.url}/v1", api_key="any") as client:

        def answer(question, **options):
            return client.responses.create(model="gpt-5-mini", input=question, **options).output_text

        def ask(question):
            answer(question, instructions="Classify the request")
            return answer(question)

        exec(sample(MODEL_PAGE, "python", "hold ="), names := names | {"model": model, "client": client})
        assert [*names["stream"]][-1].response.output_text == "The train leaves at nine"
        exec(sample(MODEL_PAGE, "python", "learn_side_calls"), names := names | {"ask": ask})
        assert {call.instructions for call in names["side_calls"]} == {"Classify the request"}
        exec(sample(MODEL_PAGE, "python", "answer_side_calls"), names)
        model.script("Why?", [Reply((Say("Because."),))])
        assert answer("Why?", instructions="Classify the request") == '{"route": "chat", "query": "Why?"}'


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


def test_the_pytest_fixture(tmp_path):
    (tmp_path / "test_own.py").write_text(sample("reference/python-api.md", "python", "(turnspec)"))
    with shell_in(tmp_path) as shell:
        assert "1 passed" in shell.run("pytest", "-q").stdout
