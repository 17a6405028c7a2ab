import re
from pathlib import Path

import pytest

from tests.project.samples import sample
from turnspec.common.errors import UsageError
from turnspec.harness import load_target
from turnspec.harness.drivers.protocols import PROTOCOLS

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "reference/protocols.md").read_text()
URL = 'url = "http://127.0.0.1:3000"\n'


@pytest.fixture
def load(tmp_path):
    def read(text):
        (file := tmp_path / "turnspec.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_target(file)

    return read


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "url: this key is required"),
        ('ulr = "x"', 'ulr: there is no key "ulr". The nearest is "url"'),
        (URL + 'Protocol = "ag-ui"', 'The nearest is "protocol"'),
        (URL + "provider-port = 1", 'The nearest is "provider_port"'),
        (URL + 'provider_port = "4020"', "provider_port: this should be a valid integer"),
        (URL + 'protocol = "agui"', 'protocol: there is no protocol "agui". The nearest is "ag-ui"'),
        (URL + 'capabilities = ["resumes"]', 'there is no capability "resumes". The nearest is "resume"'),
        (URL + 'capabilities = "resume"', "capabilities: this should be a valid list"),
        (URL + 'capabilities = ["tools"]', '"tools" needs a [tool] table'),
        (URL + 'capabilities = ["restart"]', '"restart" needs a command'),
        (URL + 'protocol = "ag-ui"\ncapabilities = ["resume"]', 'AgUiDriver has no way to check "resume"'),
        (URL + 'protocol = "ai-sdk"\ncapabilities = ["contract"]', 'no way to check "contract"'),
        (
            URL + '[routes]\nsumbit = "/x"',
            'routes.sumbit: there is no route "sumbit". The nearest is "submit"',
        ),
        (URL + '[routes]\nstream = "/s/{run_id}"', 'no placeholder "run_id". The nearest is "runId"'),
        (
            URL + '[tool]\nname = "t"\nargs = {}',
            'tool.args: there is no key "args". The nearest is "arguments"',
        ),
        (URL + 'tool = "weather"', "tool: this should be a table, headed [tool]"),
        (URL + '[tool]\nname = "t"\narguments = { day = 2030-01-01 }', "tool.arguments: JSON has no dates"),
        (
            URL + '[headers]\ncommand = "npm start"',
            "headers.command: this key belongs above the first [table]",
        ),
        (
            URL + '[headers]\nx-key = "${TURNSPEC_UNSET}"',
            "headers.x-key: the environment variable TURNSPEC_UNSET",
        ),
        (URL + '[headers]\nx-name = "Zoë"', "headers.x-name: a header's name is one word"),
        (
            URL + '[expected_failures]\n"A third question" = " "',
            "expected_failures.A third question: this should",
        ),
        (URL + "redis = true", "redis: this is for a backend that has a command"),
        (URL + 'workspace = "nowhere"', "nowhere is not a folder"),
        (URL + 'driver = "json:loads"', "driver: json:loads is not a subclass"),
        (URL + 'driver = "turnspec.harness:Driver"', "must define stream and translator"),
        (URL + 'driver = "absent:Driver"', "driver cannot load absent:Driver"),
        (URL + 'driver = "a:B"\nprotocol = "ag-ui"', "not both"),
        (URL + "format = 2\nnovelty = true", "reads format 1, not 2. Upgrade turnspec"),
        ('url = "localhost:3000"', "url: this should look like http://"),
        ('url = "http://127.0.0.1:{port}"', "url: {port} is for a backend that has a command"),
        (URL + "name = unquoted\n", "not valid TOML: Invalid value (at line 2"),
        (URL.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_mistake_is_named_in_one_line(load, text, words):
    with pytest.raises(UsageError, match=rf"\A\S*turnspec.toml: .*{re.escape(words)}.*\Z"):
        load(text)


def test_a_missing_file_says_how_to_make_one(tmp_path):
    with pytest.raises(UsageError, match="turnspec init"):
        load_target(tmp_path / "turnspec.toml")


def test_a_file_from_windows_reads_the_same(load):
    text = (
        URL + 'protocol = "ai-sdk"\ncommand = """\nnpm install\nnpm start\n"""\ncapabilities = ["resume"]\n'
    )
    untidy = text.replace("ai-sdk", " AI-SDK").replace("resume", "Resume ").replace("\n", "\r\n")
    assert load(untidy.encode("utf-8-sig")) == load(text)


def test_secrets_come_from_the_environment_and_then_from_env_files(load, tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("FIRST=file-1\nSECOND=file-2\n")
    monkeypatch.setenv("FIRST", "shell-1\n")
    target = load(
        URL + '[headers]\nx-one = "is ${FIRST}"\nx-plain = "en"\n[body]\nuser = { id = ["${SECOND}"] }'
    )
    assert (target.headers["x-one"], target.body) == ("is shell-1", {"user": {"id": ["file-2"]}})
    assert set(filter(None, target.hidden())) == {"shell-1", "file-2"}
    assert "shell-1" not in repr(target)


def test_a_tool_a_workspace_and_a_command_are_claims_unless_the_claims_are_listed(load, tmp_path):
    text = URL + 'protocol = "ag-ui"\ncommand = "x"\nworkspace = "."\n'
    assert load(text).claims() == {"history", "caller-tools", "tools", "workspace", "restart"}
    assert load(text).workspace == tmp_path
    assert load(text + 'capabilities = ["usage"]').claims() == {"usage"}


def test_the_manual_names_every_route():
    routes = [
        path
        for name, driver in PROTOCOLS.items()
        if name != "turnspec"
        for path in driver.routes.values()
        if path
    ]
    assert [path for path in routes if f"`{path}`" not in PAGE] == []


def test_the_manuals_file_loads(load, monkeypatch):
    monkeypatch.setenv("CHAT_API_KEY", "a-key")
    assert "tools" in load(sample("reference/turnspec-toml.md", "toml", "format = 1")).claims()


def test_a_file_without_an_edition_leaves_nothing_out_and_an_unknown_one_is_refused(tmp_path):
    file = tmp_path / "turnspec.toml"
    for line, edition in [("", None), ("edition = 2", 2)]:
        file.write_text(f'url = "http://127.0.0.1:1"\n{line}')
        assert load_target(file).edition == edition
    file.write_text('url = "http://127.0.0.1:1"\nedition = 4')
    with pytest.raises(UsageError, match=r"editions up to 3, not 4\. Upgrade turnspec"):
        load_target(file)


@pytest.mark.parametrize(
    ("line", "capability"),
    [
        ("proxy_idle_seconds = 30", "proxy"),
        ("provider_silence_seconds = 30", "silence-limit"),
        ('dialects_model = "local"', "dialects"),
    ],
)
def test_a_key_with_no_other_use_is_a_claim_even_beside_a_list(tmp_path, line, capability):
    file = tmp_path / "turnspec.toml"
    for listed in ("", 'capabilities = ["history"]'):
        file.write_text(f'url = "http://127.0.0.1:1"\n{listed}')
        assert capability not in load_target(file).claims()
        file.write_text(f'url = "http://127.0.0.1:1"\n{listed}\n{line}')
        assert capability in load_target(file).claims()
