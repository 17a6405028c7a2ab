"""Calls to providers' own hosts. test_way_out.py runs this where there is nothing but loopback."""

import json
import ssl
import sys
from pathlib import Path

import httpx
import psutil

from tests.targets.outgoing import fetch, started, variables_of, write_target
from turnspec.replay import Hold, Reply, Say

BODY = {"model": "any", "messages": [{"role": "user", "content": "Ready?"}]}
OPENAI = "https://api.openai.com/v1/chat/completions"
ADDRESSES = [OPENAI, OPENAI.replace("https", "http"), "https://api.groq.com/openai/v1/chat/completions"]


def hard_coded_addresses_get_the_script(backend, provider):
    for client in ("httpx", "requests", "node"):
        for url in ADDRESSES:
            provider.script("Ready?", [Reply((Say(f"Yes, {client}"),))])
            assert f"Yes, {client}" in (said := fetch(backend, client, url, json.dumps(BODY))), said
    provider.script("Ready?", [Reply((Say("Not quite"),), fault="cut")])
    # After `Connection: close`, Node.js would take a cut for the reply's end.
    assert fetch(backend, "node", OPENAI, json.dumps(BODY | {"stream": True})) == "other side closed"
    assert backend.refused_hosts() == []


def holds_cuts_and_hanging_up_pass_through(client, provider):
    provider.script("Ready?", [Reply((Say("In pieces"),))] * 2)
    for _ in range(2):  # on one connection
        assert "In pieces" in client.post(ADDRESSES[2], content=map(str.encode, json.dumps(BODY))).text
    provider.script("Ready?", [Reply((Say("Not quite yet"),))], [Hold("Not")])
    with client.stream("POST", OPENAI, json=BODY | {"stream": True}) as reply:
        assert any("Not" in line for line in reply.iter_lines())
    assert provider.wait_for(lambda: provider.calls[-1].hung_up, 20)
    provider.script("Ready?", [Reply((Say("Not quite"),), fault="cut")])
    assert "incomplete" in failure_of(client, OPENAI, json=BODY | {"stream": True})


def failure_of(client, url, **request):
    try:
        return f"It gave {client.post(url, **request).status_code}"
    except httpx.TransportError as error:
        return str(error)


def main():
    if [name for name, state in psutil.net_if_stats().items() if state.isup] != ["lo"]:
        sys.exit("This must run in a network namespace that has no way out.")
    with started(write_target(Path(sys.argv[1]), 'allow_hosts = ["*"]')) as (backend, provider):
        hard_coded_addresses_get_the_script(backend, provider)
        variables = variables_of(backend)
        strict = ssl.create_default_context(cafile=variables["SSL_CERT_FILE"])
        strict.verify_flags |= ssl.VERIFY_X509_STRICT
        options = {"proxy": variables["HTTPS_PROXY"], "headers": {"authorization": "Bearer any"}}
        holds_cuts_and_hanging_up_pass_through(httpx.Client(verify=strict, **options), provider)
        assert "CERTIFICATE_VERIFY_FAILED" in failure_of(httpx.Client(**options), OPENAI)  # only it trusts us
        for url in ("https://api.cohere.com/v2/chat", "https://api.replicate.com/v1/predictions"):
            assert "does not speak this API" in fetch(backend, "httpx", url, "{}")
        assert backend.refused_hosts() == ["api.cohere.com", "api.openai.com", "api.replicate.com"]
        assert backend.reached_hosts() == []


if __name__ == "__main__":
    main()
