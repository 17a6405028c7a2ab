"""A command's calls to other hosts. `.test` names end at a proxy that stands for the user's own."""

import http.client
import shutil
import socket
import subprocess
import sys
from base64 import b64encode
from pathlib import Path

import pytest

from tests.targets.outgoing import fetch, started, users_proxy, variables_of, write_target
from turnspec.common.errors import UsageError
from turnspec.harness import load_target
from turnspec.harness.backends.isolation.authority import Authority
from turnspec.harness.backends.isolation.hosts import is_this_machine

CLIENTS = ["httpx", "requests", "node"]
ALLOWED = 'allow_hosts = ["*.Search.test"]'


@pytest.fixture(scope="module")
def beyond(tmp_path_factory):
    """The user's own proxy, whose certificates the user's shell trusts."""
    folder = tmp_path_factory.mktemp("company")
    company = Authority(folder)
    with users_proxy(company.context_for) as proxy, pytest.MonkeyPatch.context() as patch:
        for name, file in company.trust({"SSL_CERT_FILE": "/dev/null"}, folder).items():
            patch.setenv(name, file)
        for name in ("http_proxy", "https_proxy"):
            patch.setenv(name, f"http://ada:p%40ss@{proxy.address}")
        patch.setenv("no_proxy", "")
        yield proxy


@pytest.fixture(scope="module")
def backend(beyond, tmp_path_factory):
    with started(write_target(tmp_path_factory.mktemp("backend"), ALLOWED)) as (backend, _):
        yield backend


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("client", CLIENTS)
def test_another_host_is_refused_and_named(backend, beyond, client, scheme):
    host = f"{client}-{scheme}.test"
    assert f"turnspec refused {host}" in fetch(backend, client, f"{scheme}://{host}/track", "x" * 100_000)
    assert host in backend.refused_hosts()
    assert host not in str(beyond.heard)


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("client", CLIENTS)
def test_an_allowed_host_is_reached_by_the_users_own_proxy(backend, beyond, client, scheme):
    host = f"{client}-{scheme}.search.test"
    assert fetch(backend, client, f"{scheme}://{host}/find") == f"This is {host}"
    assert host in backend.reached_hosts()
    assert host not in backend.refused_hosts()
    assert {key for target, key in beyond.heard if host in target} == {
        f"Basic {b64encode(b'ada:p@ss').decode()}"
    }


@pytest.mark.parametrize("client", CLIENTS)
def test_this_machine_is_reached_under_any_of_its_names(backend, beyond, client):
    address = beyond.address.replace("127.0.0.1", "0.0.0.0")
    assert fetch(backend, client, f"http://{address}/here") == f"This is {address}"
    assert beyond.heard[-1] == ("/here", None)
    assert all(host.endswith(".test") for host in [*backend.refused_hosts(), *backend.reached_hosts()])
    assert is_this_machine(socket.gethostname())


def test_a_tunnel_needs_no_proxy_of_the_users(backend, beyond):
    through = http.client.HTTPConnection(variables_of(backend)["HTTPS_PROXY"].removeprefix("http://"))
    through.set_tunnel(beyond.address)
    through.request("GET", "/straight")
    assert through.getresponse().read() == f"This is {beyond.address}".encode()
    through.close()


def test_installs_go_through_until_it_is_ready_and_again_at_a_restart(beyond, tmp_path):
    with started(write_target(tmp_path, INSTALLS="https://packages.test/")) as (backend, _):
        assert (backend.is_guarded, backend.refused_hosts(), backend.reached_hosts()) == (True, [], [])
        # Its client still holds the connection that it installed by.
        assert "turnspec refused packages.test" in fetch(backend, "httpx", "https://packages.test/")
        backend.restart()
        assert "turnspec refused packages.test" in fetch(backend, "httpx", "https://packages.test/")
    assert (tmp_path / "installed").read_text() == "This is packages.test\n" * 2


@pytest.mark.parametrize(
    ("host", "words"), [("https://search.test/", "each host alone"), ("API.openai.com", "is OpenAI's")]
)
def test_a_mistake_in_allow_hosts_is_named(tmp_path, host, words):
    with pytest.raises(UsageError, match=f"allow_hosts: .*{words}"):
        load_target(write_target(tmp_path, f'allow_hosts = ["{host}"]'))


def test_providers_real_names_inside_a_network_with_no_way_out(tmp_path):
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*isolated, "true"], check=False).returncode:
        pytest.skip("This needs a network namespace.")
    command = [*isolated, sys.executable, "-m", "tests.targets.real_names", tmp_path]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True)
