"""The proxy here is a local server that answers for itself, and passes nothing on."""

import os
import socket
from base64 import b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from tests.providers.calls import call_model
from turnspec.providers import _proxy

LOGIN, PASSWORD = "ada:hunter%402", "hunter@2"
HEADER = b64encode(f"ada:{PASSWORD}".encode()).decode()


@contextmanager
def unheard():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def provider(monkeypatch):
    monkeypatch.setattr(_proxy, "_LOOPBACK", frozenset())
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with unheard() as address:
        yield address


@pytest.fixture
def proxy():
    class Refusing(BaseHTTPRequestHandler):
        def refuse(self):
            self.rfile.read(int(self.headers.get("content-length", 0)))
            server.logins.append(login := self.headers["proxy-authorization"])
            self.send_error(server.status, explain=f"No entry for {login}, that is {PASSWORD}")

        do_CONNECT = do_POST = refuse  # noqa: N815

        def log_message(self, *_): ...

    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        server.logins, server.status, server.address = [], 407, f"127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def failure(url):
    error = call_model(url, "anthropic").error
    assert not any(secret in f"{error.message} {error!r}" for secret in ("hunter", HEADER))
    return error


@pytest.mark.parametrize("written", ["http://{}", "{}", " HTTP://{}/ "])
@pytest.mark.parametrize(
    ("scheme", "variable"),
    [("https", "HTTPS_PROXY"), ("http", "http_proxy"), ("https", "ALL_PROXY"), ("http", "all_proxy")],
)
def test_a_refused_login_names_the_variable(provider, proxy, monkeypatch, scheme, variable, written):
    monkeypatch.setenv(variable, written.format(f"{LOGIN}@{proxy.address}"))
    error = failure(f"{scheme}://{provider}")
    assert proxy.logins == [f"Basic {HEADER}"]
    assert (error.message, error.retryable) == (f"The proxy in {variable.upper()} answered 407", False)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_in_trouble_is_tried_again_and_its_page_keeps_no_password(
    provider, proxy, monkeypatch, scheme
):
    proxy.status = 502
    monkeypatch.setenv("ALL_PROXY", f"{LOGIN}@{proxy.address}")
    error = failure(f"{scheme}://{provider}")
    assert ("502" in error.message, error.retryable) == (True, True)


def test_a_proxy_that_is_not_listening_is_named(provider, proxy, monkeypatch):
    with unheard() as address:
        monkeypatch.setenv("HTTPS_PROXY", f"{LOGIN}@{address}")
        monkeypatch.setenv("ALL_PROXY", proxy.address)
        error = failure(f"https://{provider}")
    assert (error.message, error.retryable) == ("The proxy in HTTPS_PROXY could not be reached", True)
    assert proxy.logins == []


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("socks5://ada:hunter2@{}", "names a SOCKS proxy"),
        ("ftp://ada:hunter2@{}", "is not valid"),
        ("http://ada:hunter/2@{}", "is not valid"),
        ("http://{}#hunter", "is not valid"),
        ("http://ada:hunter\u2603@{}", "is not valid"),
        ("http://ada:hunter2@", "is not valid"),
    ],
)
def test_a_proxy_that_cannot_be_used_is_named(provider, proxy, monkeypatch, written, cause):
    monkeypatch.setenv("ALL_PROXY", written.format(proxy.address))
    error = failure(f"https://{provider}")
    assert (error.code, proxy.logins) == ("provider_not_configured", [])
    assert error.message.startswith(f"ALL_PROXY {cause}")


@pytest.mark.parametrize("exempt", ["127.0.0.1", "example.com, {}", "*"])
def test_no_proxy_goes_direct(provider, proxy, monkeypatch, exempt):
    monkeypatch.setenv("ALL_PROXY", proxy.address)
    monkeypatch.setenv("NO_PROXY", exempt.format(provider))
    assert (failure(f"https://{provider}").code, proxy.logins) == ("provider_unavailable", [])


def test_a_password_in_the_base_url_is_hidden_too(provider, proxy):
    proxy.status = 500
    assert "[password]" in failure(f"http://{LOGIN}@{proxy.address}").message
