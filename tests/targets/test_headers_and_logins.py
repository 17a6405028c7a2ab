"""Placeholders in [headers], and a login that is slow."""

import re

import httpx
import pytest

from tests.targets.test_custom import asking
from tests.targets.test_flows import PLAIN, Spoken
from turnspec.harness import CannotTell
from turnspec.harness.backends.target_schema import Mistake


def test_a_placeholder_that_no_header_can_hold_is_named():
    with pytest.raises(Mistake, match=re.escape('headers: there is no placeholder "prot"')):
        Spoken(PLAIN + 'headers.origin = "{prot}"')


def test_a_header_may_hold_the_port_and_a_secret_may_hold_braces(monkeypatch):
    monkeypatch.setenv("KEY", "a{b}c")
    text = 'headers = { origin = "http://backend.test:{port}", x-key = "${KEY}" }'
    headers = Spoken(PLAIN.replace(".test", ".test:81") + text).ask(asking()).headers
    assert (headers["origin"], headers["x-key"]) == ("http://backend.test:81", "a{b}c")


def test_a_login_has_time_to_compile_and_a_slow_one_is_not_blamed_on_its_route():
    def time_out(request):
        raise httpx.ReadTimeout(f"{request.extensions['timeout']['read']} s")

    spoken = Spoken(PLAIN + 'login.route = "/login"')
    spoken.driver.http._transport = httpx.MockTransport(time_out)
    with pytest.raises(CannotTell, match=r"0\.03 s.*raise `patience_seconds`"):
        spoken.session.begin()
    assert spoken.driver.http.timeout.read == 0.01
