"""A turn that takes several requests, as a file describes it. No server."""

import json
import re
import tomllib
from pathlib import Path

import httpx
import pytest

from tests.targets.test_custom import CLOSED, asking, read
from turnspec.common.errors import UsageError
from turnspec.harness import BrokenPromise, CannotTell, Run, load_target
from turnspec.harness._transports.allowance import Allowance, RepeatsTheAnswer, Scripted, Tally
from turnspec.harness.backends.session import Session
from turnspec.harness.backends.target import as_other_user
from turnspec.harness.backends.target_file import target_of
from turnspec.harness.backends.target_secrets import note_secrets_of
from turnspec.harness.secrets import hide
from turnspec.protocol import Image, SSEFrame, SubmitRequest

CUSTOM = 'url = "http://backend.test"\nprotocol = "custom"\npatience_seconds = 0.01\n'
READS = 'frames.text = "data.t"\n'
PLAIN = CUSTOM + READS + 'body.q = "{prompt}"\nbody.chat = "{threadId}"\n'
JOB = PLAIN + 'requests.ask.keep.job = "data.id"\n'
STORE = """
[store]
route = "/chats/{threadId}"
messages = "data"
question = "q"
answer = "a"
"""


class Spoken:
    """A session whose backend gives these replies, by path."""

    def __init__(self, text, **replies):
        self.target, self.sent, self.replies = target_of(tomllib.loads(text), Path()), [], replies
        self.session = Session(self.target, self.target.url)
        self.driver = self.session.driver
        self.driver.http._transport = httpx.MockTransport(self._reply)

    def _reply(self, request):
        self.sent.append(request)
        reply = self.replies.get(request.url.path.split("/")[1], {})
        return reply if isinstance(reply, httpx.Response) else httpx.Response(200, json=reply)

    def ask(self, run):
        self.session.submit(run)
        return self.driver.stream(run)


def after(turn, run, **fields):
    return Run(request=SubmitRequest(**fields), thread_id=run.thread_id, earlier=[turn])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            PLAIN + 'requests.stpo.route = "/s"',
            'requests.stpo: there is no request "stpo". The nearest is "stop"',
        ),
        (
            PLAIN + 'requests.stop.rout = "/s"',
            'requests.stop.rout: there is no key "rout". The nearest is "route"',
        ),
        (
            JOB + 'routes.subscribe = "/{jobs}"',
            'routes.subscribe: there is no placeholder "jobs". The nearest is "job"',
        ),
        (PLAIN + 'routes.stop = "/{cursor}"', 'routes.stop: there is no placeholder "cursor"'),
        (JOB, "requests.ask.keep: nothing is kept from this reply"),
        (PLAIN + 'requests.ask.form.q = "{prompt}"', "requests.ask: give only one of"),
        (PLAIN + 'frames.keep.prompt = "data.p"', "frames.keep.prompt: choose a name"),
        (PLAIN + 'frames.keep.id = "data..p"', "frames.keep.id: this is not JMESPath"),
        (
            PLAIN + 'frames.error = "data.e && fromjson(data.p)"',
            "frames.error: this is not JMESPath: Unknown",
        ),
        (
            PLAIN + 'frames.error = "data.e && without(data.p)"',
            "frames.error: this is not JMESPath: Expected 2",
        ),
        (
            PLAIN + 'frames.tool_call = "data.c && {id: data.id, name: data.n, args: data.a}"',
            "frames.tool_call: this should give {id, name, arguments}",
        ),
        (
            PLAIN + 'requests.upload.multipart.file = "{image.bytes}"',
            "requests.upload: {image.bytes} can only",
        ),
        (
            PLAIN + 'requests.ask.headers.Authorization = "a"\nother_user.headers.authorization = "b"',
            "requests.ask.headers.Authorization: this differs by user",
        ),
        (PLAIN + "requests.ask.late = true", "requests.ask.late: this is for `listen`"),
        (PLAIN + "requests.stop.body.at = 2020-01-01", "requests.stop: JSON has no dates"),
        (PLAIN + STORE.replace('answer = "a"', ""), "store.answer: this key is required"),
        (PLAIN + STORE + 'parent = "p"', "store.id: this key is required"),
        (PLAIN + STORE + 'command = "x"', "store.command: this key belongs above"),
        (PLAIN + '[setup]\nroute = "/"', "setup: each request is a table, headed [[setup]]"),
        (PLAIN + '[[setup]]\nroute = "/{prompt}"', 'setup.1: there is no placeholder "prompt"'),
        (PLAIN + '[[setup]]\nroute = "/"\n[[setup]]\nbody = {}', "setup.2.route: this key is required"),
        (PLAIN + 'sends = "last"', 'sends: this is for protocol = "ai-sdk"'),
        ('url = "http://backend.test"\n' + STORE, 'store: this is for protocol = "custom"'),
    ],
)
def test_a_mistake_in_a_flow_is_named(tmp_path, text, words):
    (tmp_path / "turnspec.toml").write_text(text)
    with pytest.raises(UsageError, match=re.escape(words)):
        load_target(tmp_path / "turnspec.toml")


def test_a_value_that_is_not_in_the_reply_is_named_with_the_reply():
    spoken = Spoken(JOB + 'routes = { ask = "/jobs", subscribe = "/{job}" }', jobs={"job_id": 7})
    with pytest.raises(
        BrokenPromise, match=r"(?s)requests\.ask\.keep\.job: `data\.id` finds nothing.*job_id"
    ):
        spoken.ask(asking())


@pytest.mark.parametrize(
    "link", ["/s/1?k=a%20b", "https://elsewhere.test/s/1?k=a%20b", "//elsewhere.test/s/1?k=a%20b"]
)
def test_an_address_in_a_reply_is_asked_of_the_backend_alone(link):
    spoken = Spoken(JOB + 'routes = { ask = "/jobs", subscribe = "{job}" }', jobs={"id": link})
    assert spoken.ask(asking()).url == "http://backend.test/s/1?k=a%20b"


def test_stop_never_takes_an_earlier_turns_id():
    spoken = Spoken(PLAIN + 'frames.keep.task = "data.task"\nroutes.stop = "/stop/{task}"')
    spoken.ask(first := asking())
    spoken.ask(second := after(read(spoken.driver, {"task": "a/1"}, CLOSED, run=first), first, prompt="More"))
    with pytest.raises(CannotTell, match=re.escape("requests.stop needs {task}")):
        spoken.driver.cancel(second)
    spoken.driver.cancel(first)
    assert [each.url.raw_path for each in spoken.sent] == [b"/stop/a%2F1"]


def test_stop_waits_for_a_conversation_that_the_backend_names():
    spoken = Spoken(PLAIN + 'frames.conversation = "data.chat"\nroutes.stop = "/stop/{threadId}"')
    spoken.ask(run := asking())
    with pytest.raises(CannotTell, match=re.escape("requests.stop needs {threadId}")):
        spoken.driver.cancel(run)


def test_after_a_turn_that_failed_the_chain_goes_on_from_the_one_before():
    spoken = Spoken(PLAIN + 'frames.keep.state = "data.state"\nbody.parent = "{previous.state}"')
    spoken.ask(first := asking())
    one = read(spoken.driver, {"state": {"id": 1}}, CLOSED, run=first)
    spoken.ask(second := after(one, first, prompt="More"))
    third = after(one, first, prompt="Again")
    third.earlier.append(read(spoken.driver, CLOSED, run=second))
    assert json.loads(spoken.ask(third).content)["parent"] == {"id": 1}


def test_a_query_has_no_empty_parameter_and_no_raw_secret(monkeypatch):
    monkeypatch.setenv("FLOW_KEY", "ab+c&d")
    spoken = Spoken(PLAIN + 'routes.resume = "/again?after={cursor}&key=${FLOW_KEY}"')
    assert dict(spoken.driver.resume(asking(), "").url.params) == {"key": "ab+c&d"}


def test_a_key_in_a_described_request_is_a_secret():
    note_secrets_of(Spoken(PLAIN + 'requests.stop.body.api_key = "Yy71hdK2mQx9Lp0w"').target)
    assert hide("Yy71hdK2mQx9Lp0w") == "[hidden]"


def test_an_empty_list_is_a_part_but_no_images_are_none():
    text = 'requests.ask.multipart = { q = "{prompt}", history = "{history}", files = "{attachments}" }'
    sent = Spoken(CUSTOM + READS + text).ask(asking()).content
    assert (b'name="history"\r\n\r\n[]' in sent, b"files" in sent) == (True, False)


def test_one_message_may_be_both_the_answer_and_its_ending():
    driver = Spoken(PLAIN.replace("data.t", "raw") + 'frames.ending = "raw"').driver
    assert read(driver, 42).text == "42"


def test_a_stream_that_closes_after_stop_was_stopped():
    spoken = Spoken(PLAIN + 'frames.stopped = "data.s"\nframes.ending = "data.e"\nroutes.stop = "/stop"')
    spoken.ask(run := asking())
    spoken.driver.cancel(run)
    assert read(spoken.driver, {"t": "At"}, CLOSED, run=run).status == "aborted"


def test_another_users_edit_is_sent_with_the_owners_ids():
    text = PLAIN + 'routes.edit = "/edit/{replaced.row}"\n' + STORE + 'keep.row = "id"'
    owner = Spoken(text, chats=[{"q": "First?", "a": "One", "id": 7}])
    owner.ask(run := asking("First?"))
    owner.driver.stored(run)
    edit = Run(request=SubmitRequest(prompt="Mine"), thread_id=run.thread_id, replaced=run)
    assert Spoken(text, chats=httpx.Response(403)).ask(edit).url.path == "/edit/7"


def test_a_success_may_be_a_refusal():
    spoken = Spoken(
        PLAIN + 'requests.stop = { route = "/stop", refused = "data.error" }', stop={"error": "No"}
    )
    with pytest.raises(BrokenPromise, match="refused POST /stop"):
        spoken.driver.cancel(asking())


def test_an_image_is_uploaded_and_goes_among_the_parts():
    text = """
    body.parts = [{ text = "{prompt}" }, "{attachments}", "{null}"]
    shapes.attachment = { file = "{file}" }
    [requests.upload]
    route = "/files"
    multipart.file = { filename = "{image.name}", content = "{image.bytes}" }
    keep.file = "data.id"
    """
    spoken = Spoken(CUSTOM + READS + text, files={"id": 9})
    request = spoken.ask(
        Run(request=SubmitRequest(prompt="Hi", attachments=[Image(data="iVBORw0KGgo=", name="a.png")]))
    )
    assert json.loads(request.content) == {"parts": [{"text": "Hi"}, {"file": 9}, None]}
    assert b'filename="a.png"' in spoken.sent[0].content
    assert b"\x89PNG\r\n" in spoken.sent[0].content


def test_a_form_holds_what_was_fetched_before_the_question():
    text = """
    requests.prepare = { route = "/form", keep.nonce = "headers.etag" }
    requests.ask.form = { q = "{prompt}", nonce = "{nonce}", options = { deep = true } }
    """
    spoken = Spoken(CUSTOM + READS + text, form=httpx.Response(200, headers={"ETag": "n1"}))
    assert spoken.ask(asking("a&b")).content == b"q=a%26b&nonce=n1&options=%7B%22deep%22%3Atrue%7D"


def test_a_held_call_is_shown_and_decided():
    text = """
    frames.approval = "data.hold && merge(data.hold, {arguments: data.hold.arguments})"
    frames.keep.ticket = "data.ticket"
    shapes = { allow = "yes", deny = "no" }
    routes.decide = "/decide/{previous.ticket}"
    requests.decide.body = { call = "{callId}", say = "{decision}" }
    """
    (spoken := Spoken(PLAIN + text)).ask(run := asking())
    held = {"hold": {"id": "c", "name": "refund", "arguments": {}}, "ticket": 4}
    turn = read(spoken.driver, held, CLOSED, run=run)
    assert [item.type for item in turn.output_items] == ["function_call", "approval_request"]
    request = spoken.ask(
        after(turn, run, thread_id=run.thread_id, approvals=[{"call_id": "c", "approved": False}])
    )
    assert (request.url.path, json.loads(request.content)) == ("/decide/4", {"call": "c", "say": "no"})


def test_a_snapshot_and_deltas_add_up_within_each_message():
    driver = Spoken(PLAIN + 'frames.text_so_far = "data.all"\nframes.item = "data.id"').driver
    frames = [{"id": 1, "all": "One"}, {"t": " two"}, {"all": "One two."}, {"id": 2, "all": " Three"}]
    assert read(driver, *frames, CLOSED).text == "One two. Three"


def test_the_words_so_far_may_end_in_half_a_character():
    driver = Spoken(PLAIN + 'frames.text_so_far = "data.all"').driver
    assert read(driver, {"all": "Surf \ud83c"}, {"all": "Surf 🌊"}, CLOSED).text == "Surf 🌊"


def test_a_long_answer_that_is_repeated_in_few_large_frames_is_no_flood():
    tally = Tally(Allowance(lambda: Scripted(characters=1_000_000)))

    def send():
        for size in range(10_000, 1_000_000, 10_000):
            tally.count_bytes(size)
            tally.count_frames([SSEFrame("x" * size)], 0)

    with pytest.raises(RepeatsTheAnswer):
        send()


def test_a_stored_turn_is_found_by_its_question_and_not_taken_for_another_tabs():
    spoken = Spoken(PLAIN + STORE, chats=[{"q": "Second?", "a": "Two"}])
    spoken.ask(first := asking("First?"))
    spoken.ask(second := asking("Second?", thread_id=first.thread_id))
    assert (spoken.driver.stored(first), spoken.driver.stored(second).text) == (None, "Two")
    spoken.replies["chats"] = {"messages": []}
    with pytest.raises(BrokenPromise, match=r"(?s)store\.messages: `data` finds no list.*messages"):
        spoken.driver.stored(first)


def test_an_answer_that_is_stored_after_the_next_question_is_still_its_own():
    spoken = Spoken(PLAIN + STORE, chats=[{"q": "First?"}, {"q": "Second?"}, {"a": "One"}, {"a": "Two"}])
    spoken.ask(first := asking("First?"))
    spoken.ask(second := asking("Second?", thread_id=first.thread_id))
    read(spoken.driver, {"t": "One"}, CLOSED, run=first)
    assert [spoken.driver.stored(each).text for each in (first, second)] == ["One", "Two"]


def test_setup_goes_round_the_login_and_a_second_user_repeats_only_what_is_kept():
    text = """
    headers.x-csrf = "{csrf}"
    login.route = "/login"
    other_user.headers.x-user = "grace"
    setup = [
      { route = "PUT /provider", body.url = "model/v1" },
      { route = "GET /page", keep.csrf = "cookies.c", before_login = true },
    ]
    """
    page = httpx.Response(302, headers={"set-cookie": "c=k1", "location": "/home"})
    (spoken := Spoken(PLAIN + text, page=page, provider=httpx.Response(409))).session.begin()
    sent = [(each.url.path, each.headers.get("x-csrf"), each.content) for each in spoken.sent]
    assert sent == [("/page", None, b""), ("/login", "k1", b""), ("/provider", "k1", b'{"url":"model/v1"}')]
    assert [each.route for each in as_other_user(spoken.target).setup] == ["GET /page"]
    spoken.replies["provider"] = httpx.Response(403, text="Admins only")
    with pytest.raises(CannotTell, match=r"number 1 failed.*Admins only"):
        spoken.session.begin()


@pytest.mark.parametrize(
    ("sends", "fields"), [("both", {"message", "messages"}), ("last", {"message"}), ("history", {"messages"})]
)
def test_the_ai_sdk_sends_what_it_is_told_to(sends, fields):
    request = Spoken(f'url = "http://backend.test"\nprotocol = "ai-sdk"\nsends = "{sends}"').ask(asking())
    assert json.loads(request.content).keys() - {"id", "trigger"} == fields
