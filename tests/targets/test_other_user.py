"""The keys [other_user] and [approval_tool], and which drivers may claim what they bring."""

import re

import pytest

from turnspec.common.errors import UsageError
from turnspec.harness import Driver, load_target
from turnspec.harness.backends.target import as_other_user, as_signed_out

URL = 'url = "http://127.0.0.1:3000"\nprotocol = "ai-sdk"\ncapabilities = ["history"]\n'
LOGIN = '[login]\nroute = "/login"\nbody = { email = "a@example.com", password = "first-secret" }\n'


@pytest.fixture
def load(tmp_path):
    def read(text):
        (file := tmp_path / "turnspec.toml").write_text(text)
        return load_target(file)

    return read


def test_the_tables_are_claims_even_beside_a_list(load):
    target = load(URL + '[other_user.headers]\nx-user = "b"\n[approval_tool]\nname = "refund"')
    assert target.claims() == {"history", "users", "approval"}


def test_another_users_headers_replace_the_readers_in_any_letter_case(load):
    target = load(URL + '[headers]\nX-User = "a"\nx-app = "1"\n[other_user.headers]\nx-user = "b"')
    assert as_other_user(target).headers == {"x-app": "1", "x-user": "b"}
    assert as_signed_out(target).headers == {"x-app": "1"}


@pytest.mark.parametrize("table", ["other_user", "other_user.body"])
def test_another_user_logs_in_with_values_of_their_own(load, table):
    target = load(URL + LOGIN + f'[{table}]\nemail = "b@example.com"\npassword = "second-secret"')
    assert as_other_user(target).login.body == {"email": "b@example.com", "password": "second-secret"}
    assert as_signed_out(target).login is None
    assert {"first-secret", "second-secret"} <= {*target.hidden()}


@pytest.mark.parametrize("login", ["", '[login]\nroute = "GET /guest"\n'])
def test_a_guest_needs_nothing_of_their_own(load, login):
    target = load(URL + login + "[other_user]\nguest = true")
    assert "users" in target.claims()
    assert as_other_user(target).login == target.login


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (URL + "[other_user]", "or guest = true"),
        (URL + '[headers]\nX-User = "a"\n[other_user.headers]\nx-user = "a"', "this is the reader again"),
        (URL + LOGIN + '[other_user]\nemail = "a@example.com"', "this is the reader again"),
        (URL + LOGIN + '[other_user]\nemial = "b@example.com"', 'The nearest is "email"'),
        (URL + '[other_user]\nx-user = "b"', "A header goes in [other_user.headers]"),
        (URL + '[other_user.headers]\n"x user" = "b"', "a header's name is one word"),
        (URL + "[other_user]\nedition = 2", "belongs above the first [table]"),
        (URL + "[approval_tool]\narguments = {}", "approval_tool.name: this key is required"),
        (URL.replace("history", "users"), '"users" needs an [other_user] table'),
        (URL.replace("history", "approval"), '"approval" needs an [approval_tool] table'),
        (URL.replace("ai-sdk", "openai-chat") + '[approval_tool]\nname = "t"', 'no way to check "approval"'),
    ],
)
def test_a_mistake_is_named(load, text, words):
    with pytest.raises(UsageError, match=re.escape(words)):
        load(text)


def test_a_driver_is_not_taken_to_send_what_it_has_never_heard_of():
    class Knowing(Driver):
        extras = frozenset({"attachments"})

    for capability in ("regenerate", "edit", "attachments", "approval", "list", "delete"):
        assert not Driver.can_check(capability)
        assert Knowing.can_check(capability) == (capability == "attachments")


@pytest.mark.parametrize(("placeholder", "can"), [("messages", True), ("prompt", False)])
def test_a_custom_protocol_regenerates_only_if_it_sends_the_history(load, placeholder, can):
    text = 'url = "http://127.0.0.1:3000"\nprotocol = "custom"\ntransport = "text"\n'
    assert load(f'{text}[body]\nq = "{{{placeholder}}}"').driver.can_check("regenerate") == can
