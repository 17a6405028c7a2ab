import asyncio
import json
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.providers.calls import KEY, MODELS, Heard, asking, call_model, factory_for, listen
from turnspec.providers import DefaultModelFactory, ProviderError, TextDelta
from turnspec.providers.catalogue import PROVIDERS
from turnspec.providers.rejections import rejection
from turnspec.replay import Hold, Rejection, Reply, Say, ScriptedProvider
from turnspec.replay.server import Server

each_provider = pytest.mark.parametrize("provider", MODELS)


@pytest.fixture
def model():
    with ScriptedProvider() as scripted:
        yield scripted


@contextmanager
def serving(answer):
    async def handle(request, connection):
        answer(request, connection)

    server = Server(handle, 0)
    try:
        yield server.url
    finally:
        server.stop()


@each_provider
@pytest.mark.parametrize(
    ("status", "code", "retryable"),
    [
        (400, "provider_rejected", False),
        (401, "provider_auth", False),
        (408, "provider_rejected", True),
        (429, "provider_rate_limited", True),
        (529, "provider_unavailable", True),
    ],
)
def test_a_status_is_classified_and_never_retried(model, provider, status, code, retryable):
    model.script("Hello.", [Rejection(status, retry_after=1.5), Reply()])
    error = call_model(model.url, provider).error
    assert (error.code, error.retryable, error.retry_after, len(model.calls)) == (code, retryable, 1.5, 1)


@each_provider
@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ("error", "provider_error"),
        ("cut", "provider_cut"),
        ("closed", "provider_cut"),
        ("malformed", "provider_malformed"),
    ],
)
def test_a_fault_keeps_the_text_before_it(model, provider, fault, code):
    model.script("Hello.", [Reply((Say("So far so"),), fault=fault)])
    heard = call_model(model.url, provider)
    assert (heard.texts(), heard.error.code) == (["So far so"], code)


def test_silence_names_its_limit_and_hangs_up(model):
    model.script("Hello.", [Reply(fault="silence")])
    error = call_model(model.url, "anthropic", silence_seconds=0.2).error
    assert (error.code, "0.2 s" in error.message) == ("provider_silent", True)
    assert model.wait_for(lambda: model.calls and model.calls[0].hung_up, 10)


def test_usage_known_before_a_failure_is_reported(model):
    model.script("Hello.", [Reply((Say("So"),), usage=(31, 5), fault="error")])
    assert call_model(model.url, "anthropic").usage.prompt_tokens == 31


def test_text_that_arrived_while_the_runner_was_busy_outlives_a_cut(model):
    hold = Hold("One")
    model.script("Hello.", [Reply((Say("One two three"),), fault="cut")], [hold])

    async def run():
        factory, heard = factory_for(model.url), Heard()
        stream = factory.create_adapter("openai", "gpt-5-mini").stream(asking("Hello."))
        while heard.texts() != ["One"]:
            heard.add(await anext(stream))
        model.release(hold)
        async with asyncio.timeout(10):
            while not stream.ag_frame.f_locals["response"].content.exception():  # noqa: ASYNC110
                await asyncio.sleep(0)
        heard.add(await anext(stream))
        with pytest.raises(ProviderError, match="broke off"):
            await anext(stream)
        await factory.aclose()
        return heard.texts()

    assert asyncio.run(run()) == ["One two three"]


@each_provider
def test_closing_the_stream_closes_the_connection(model, provider):
    model.script("Hello.", [Reply((Say("One two"),))], [Hold("One")])

    async def run():
        factory = factory_for(model.url)
        stream = factory.create_adapter(provider, MODELS[provider]).stream(asking("Hello."))
        while not isinstance(await anext(stream), TextDelta):
            pass
        await stream.aclose()
        assert await asyncio.to_thread(model.wait_for, lambda: model.calls[0].hung_up, 10)
        await factory.aclose()

    asyncio.run(run())


def test_a_finished_call_leaves_its_connection_for_the_next(model):
    model.script("Hello.", [Reply((Say("Hi."),))] * 3)

    async def run():
        factory, used = factory_for(model.url), set()
        for _ in range(3):
            assert (await listen(factory, "openai", asking("Hello."))).reason == "stop"
            used |= model._server._connections
        await factory.aclose()
        return used

    assert len(asyncio.run(run())) == 1


def test_calls_in_flight_are_not_capped(model):
    holds = [Hold("") for _ in range(120)]
    for hold in holds:
        model.script("Hello.", [Reply()], [hold])

    async def run():
        factory = factory_for(model.url)
        calls = asyncio.gather(*(listen(factory, "openai", asking("Hello.")) for _ in holds))
        assert await asyncio.to_thread(model.wait_for, lambda: all(one.reached.is_set() for one in holds), 10)
        for hold in holds:
            model.release(hold)
        assert {heard.reason for heard in await calls} == {"stop"}
        await factory.aclose()

    asyncio.run(run())


@each_provider
@pytest.mark.parametrize("status", [401, 200])
def test_a_quoted_key_never_reaches_the_message(provider, status):
    def quote(_request, connection):
        if status == 401:
            connection.send_json(401, {"error": {"message": "Bad key opensesame99, or sk-pro****ghij."}})
        else:
            connection.start(200, {"content-type": "text/event-stream"})
            connection.write(
                b'data: {"type":"error","error":{"message":"Bad key opensesame99"}}\n\n', last=True
            )

    with serving(quote) as url:
        error = call_model(url, provider, key="opensesame99").error
    assert "Bad key [key]" in str(error)
    assert "opensesame" not in error.message
    assert "ghij" not in error.message


def test_a_redirect_is_not_followed(model):
    with serving(
        lambda _, connection: connection.send_json(307, {}, {"location": f"{model.url}/v1/responses"})
    ) as url:
        assert call_model(url, "openai").error.code == "provider_rejected"
    assert model.calls == []


def test_a_provider_that_is_not_listening_is_unavailable():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        error = call_model(f"http://127.0.0.1:{unheard.getsockname()[1]}", "openai").error
    assert (error.code, error.retryable) == ("provider_unavailable", True)


@each_provider
def test_an_unusable_key_names_its_variable(model, provider):
    error = call_model(model.url, provider, key=f"{KEY}\nmore").error
    assert (error.code, PROVIDERS[provider].key_variable in error.message) == (
        "provider_not_configured",
        True,
    )


@each_provider
@pytest.mark.parametrize("key", [None, " "])
def test_the_provider_itself_needs_a_key(provider, key):
    factory = DefaultModelFactory(openai_api_key=key, anthropic_api_key=key)
    error = asyncio.run(listen(factory, provider, asking("Hello."))).error
    assert (error.code, PROVIDERS[provider].key_variable in error.message) == (
        "provider_not_configured",
        True,
    )


@each_provider
def test_a_server_at_another_address_is_called_with_no_key(provider):
    def refuse(request, connection):
        sent.update(request.headers)
        connection.send_json(400, {"error": {"message": "No model is loaded."}})

    sent = {}
    with serving(refuse) as url:
        assert "No model is loaded." in call_model(url, provider, key=None).error.message
    assert not sent.keys() & {"authorization", "x-api-key"}


@pytest.mark.parametrize(
    ("provider", "field", "message"),
    [
        ("openai", '"summary"', "Your organization must be verified to generate reasoning summaries."),
        ("openai", '"temperature"', "Unsupported parameter: 'temperature' is not supported with this model."),
        ("anthropic", '"cache_control"', "cache_control: Extra inputs are not permitted"),
        ("openai-chat", '"stream_options"', "Unrecognized request argument supplied: stream_options"),
    ],
)
def test_an_optional_part_that_is_refused_is_left_out_from_then_on(model, provider, field, message):
    model.script(
        "Hello.", [Rejection(400, message=message), Reply(), Reply(), Rejection(400, message=message)]
    )

    async def run():
        factory = factory_for(model.url)
        heard = [await listen(factory, provider, asking("Hello.", temperature=0.5)) for _ in range(3)]
        await factory.aclose()
        return [one.reason or one.error.code for one in heard]

    assert asyncio.run(run()) == ["stop", "stop", "provider_rejected"]
    assert [field in json.dumps(call.body) for call in model.calls] == [True, False, False, False]


@pytest.mark.parametrize(
    ("headers", "body", "retryable", "retry_after"),
    [
        ({"retry-after-ms": "250", "retry-after": "9"}, "", True, 0.25),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, "", True, 0),
        ({"retry-after": "soon", "x-should-retry": "false"}, "", False, None),
        ({}, '{"error": {"code": "insufficient_quota"}}', False, None),
    ],
)
def test_retry_hints_are_read(headers, body, retryable, retry_after):
    error = rejection(429, headers, body)
    assert (error.retryable, error.retry_after) == (retryable, retry_after)


def test_importing_the_packages_does_not_import_aiohttp():
    code = "import sys, turnspec.providers, turnspec.replay; sys.exit('aiohttp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
