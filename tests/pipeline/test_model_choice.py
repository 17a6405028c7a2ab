import pytest

from turnspec.common.errors import UsageError
from turnspec.pipeline import Settings, create_app
from turnspec.pipeline._model_choice import Choice, complete
from turnspec.replay import CallTool, Reply, Say, Think
from turnspec.replay._apis import APIS

LOCAL = {"default_provider": "openai-chat", "default_model": "smol"}
GATEWAY = {"default_provider": "openai-chat", "default_model": "claude-opus-5-5"}


@pytest.mark.parametrize(
    ("settings", "asked", "threads", "chosen"),
    [
        ({}, (None, None), None, ("anthropic", "claude-haiku-4.5")),
        ({}, ("openai", None), None, ("openai", "gpt-6-luna")),
        ({}, (None, "smol"), None, (None, "smol")),
        ({}, (None, "smol"), ("openai", "smol"), ("openai", "smol")),
        ({"default_provider": " OpenAI "}, (None, None), None, ("openai", "gpt-6-luna")),
        (LOCAL, (None, None), None, ("openai-chat", "smol")),
        (LOCAL, (None, None), ("anthropic", "claude-opus-5"), ("anthropic", "claude-opus-5")),
        (LOCAL, ("openai", None), None, ("openai", "smol")),
        (LOCAL, ("anthropic", None), None, ("anthropic", "claude-haiku-4.5")),
        (LOCAL, (None, "qwen3"), None, ("openai-chat", "qwen3")),
        (LOCAL, (None, "gpt-oss-20b"), None, ("openai-chat", "gpt-oss-20b")),
        (LOCAL, (None, "claude-opus-5"), None, ("anthropic", "claude-opus-5")),
        (GATEWAY, (None, "claude-opus-5-5"), None, ("openai-chat", "claude-opus-5-5")),
        ({"default_model": "mine", "agents": {"mine": ["cat"]}}, (None, None), None, ("agent", "mine")),
    ],
)
def test_what_a_submit_leaves_out_comes_from_its_thread_and_then_the_settings(
    settings, asked, threads, chosen
):
    assert complete(Choice(*asked), threads and Choice(*threads), Settings(**settings)) == chosen


def test_a_default_agent_must_exist():
    with pytest.raises(UsageError, match="must name an agent"):
        create_app(settings=Settings(default_provider="agent"))


def test_a_default_model_with_no_provider_stops_the_server(shell):
    done = shell.run("turnspec", "serve", "--port", "0", TURNSPEC_DEFAULT_MODEL="smol")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "set TURNSPEC_DEFAULT_PROVIDER" in done.stderr


def test_a_thread_with_thinking_and_a_tool_runs_on_chat_completions(deployed):
    deployed.start(**LOCAL)
    looking = Reply((Think("Hm."), CallTool("look")), dialect="thinking wanted back")
    deployed.model.script("Look.", [looking, Reply((Say("There."),))])
    first = deployed.follow(deployed.client.submit("Look.", thread_id="chat", temperature=0))
    assert (first.text, first.provider_id, first.model_id) == ("There.", "openai-chat", "smol")
    assert (deployed.model.calls[0].api, deployed.model.calls[0].body["temperature"]) == ("chat", 0)
    deployed.forget_logs()
    deployed.ask("And?")
    assert deployed.sent() == ["Look.", "Hm.", "call look", "result seen", "There.", "And?"]


def test_a_thread_on_the_newest_claude_outlives_new_instructions_and_trimming(deployed):
    deployed.start(default_model="claude-opus-5-5", max_history_bytes=1500)
    for number, instructions in enumerate([None, None, "Be brief.", *[None] * 5]):
        deployed.model.script(f"Q{number}", [Reply((Think(f"T{number}"), Say("A" * 200)))])
        run = deployed.client.submit(f"Q{number}", thread_id="chat", instructions=instructions)
        assert deployed.follow(run).status == "completed"
        if number == 1:
            assert "T0" in deployed.sent()
    assert "Q0" not in deployed.sent()


@pytest.mark.parametrize("temperature", [-0.1, 2.1, "hot", True])
def test_a_temperature_out_of_range_is_refused(deployed, temperature):
    reply = deployed.http.post("/submit", json={"prompt": "Hi.", "temperature": temperature})
    assert (reply.status_code, "temperature" in reply.text) == (400, True)


def test_a_fixture_of_a_model_that_we_do_not_know_replays_in_a_scenario(shell):
    for folder in ("features", "fixtures"):
        (shell.folder / folder).mkdir()
    (shell.folder / "smol.sse").write_bytes(
        b"".join(APIS["chat"].render(Reply((Say("Paris."),)), {"model": "smol"})[0].frames)
    )
    shell.run("turnspec", "fixture", "import", "smol.sse", "--prompt", "Where?", "-o", "fixtures/smol.json")
    (shell.folder / "features/local.feature").write_text(
        """Feature: A local model
          Scenario: It is replayed
            Given the model will follow the fixture "smol"
            When the reader asks "Where?"
            Then the answer is credited to "smol" from "openai-chat"
            And the fixture, the stream and the store all agree
        """
    )
    done = shell.run("turnspec", "check", "features/local.feature")
    assert done.returncode == 0, done.stdout + done.stderr
