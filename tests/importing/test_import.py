import json
import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from tests.stranger.target import write_target
from turnspec.cli import _app
from turnspec.common.errors import UsageError
from turnspec.gherkin.files import read_feature
from turnspec.gherkin.known_steps import definition_of
from turnspec.importing.conversations import NO_WORDS, Part, Turn, conversations_in
from turnspec.importing.records import message_lists
from turnspec.importing.writing import feature_of
from turnspec.runner.project import load_steps

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)
ASKED, SAID, LATER, LAST = "Where is my parcel?", "It is at the desk.\n\nBring a card.", "Thanks", "Bye."
ARGUMENTS = {"desk": "parcels"}
WRITTEN = json.dumps(ARGUMENTS)
TURNS = [
    Turn(ASKED, [Part("call", "ticket", ARGUMENTS), Part("say", SAID)]),
    Turn(LATER, [Part("say", LAST)]),
]


def says(role, *content, key="content", **more):
    return {"role": role, key: content[0] if isinstance(content[0], str | None) else [*content], **more}


def part(kind, **fields):
    return {"type": kind, **fields}


def with_parts(field, *calls):
    def text(role, words, *before):
        return says(role, *before, part("text", **{field: words}), key="parts")

    return [
        text("user", ASKED),
        text("assistant", SAID, *calls),
        text("user", LATER),
        text("assistant", LAST),
    ]


def around(*calls):
    rest = [says("assistant", SAID), says("user", LATER), says("assistant", LAST)]
    return [says("system", "Be brief."), says("user", ASKED), *calls, *rest]


def as_otlp(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": [{"key": key, "value": as_otlp(value[key])} for key in value]}}
    return (
        {"arrayValue": {"values": [*map(as_otlp, value)]}}
        if isinstance(value, list)
        else {"stringValue": value}
    )


def spans(write):
    return [
        {"gen_ai.input.messages": write(OTEL[:at]), "gen_ai.output.messages": write([OTEL[at]])}
        for at in (3, 1)
    ]


CHAT = around(
    says(
        "assistant",
        None,
        tool_calls=[part("function", id="a", function={"name": "ticket", "arguments": WRITTEN})],
    ),
    says("tool", "7", tool_call_id="a"),
)
OTEL = with_parts("content", part("tool_call", id="a", name="ticket", arguments=ARGUMENTS))
OTLP_SPANS = [{"attributes": as_otlp(each)["kvlistValue"]["values"]} for each in spans(list)]
LOGS = {
    "chat": [CHAT],
    "a message a line": CHAT,
    "every call": [
        {"request": {"messages": CHAT[:at]}, "response": {"choices": [{"message": CHAT[at]}]}}
        for at in (2, 4, 6)
    ],
    "responses": [
        {
            "input": around(
                part("function_call", call_id="a", name="ticket", arguments=WRITTEN),
                part("function_call_output", call_id="a", output="7"),
            )[:-1],
            "output": [says("assistant", part("output_text", text=LAST), type="message")],
        }
    ],
    "requests and replies, a line each": [
        each for at in (2, 4, 6) for each in ({"messages": CHAT[:at]}, {"choices": [{"message": CHAT[at]}]})
    ],
    "a call with a type": [{"type": "llm_call", "request": {"messages": CHAT}}],
    "a message a line, with its request's id": [{"request": "r1", "message": each} for each in CHAT],
    "an agent's results": [{"response": {"messages": CHAT[:at]}} for at in (5, 7)],
    "anthropic's requests and replies": [
        each for at in (2, 4, 6) for each in ({"messages": CHAT[:at]}, CHAT[at] | {"id": f"msg_{at}"})
    ],
    "responses that the provider keeps": [
        {
            "request": {"input": given, "previous_response_id": before},
            "response": {"id": own, "output": [said]},
        }
        for before, own, given, said in (
            (None, "r1", ASKED, part("function_call", call_id="a", name="ticket", arguments=WRITTEN)),
            ("r1", "r2", [part("function_call_output", call_id="a", output="7")], says("assistant", SAID)),
            ("r2", "r3", LATER, says("assistant", LAST)),
        )
    ],
    "anthropic": around(
        says("assistant", part("tool_use", id="a", name="ticket", input=ARGUMENTS)),
        says("user", part("tool_result", tool_use_id="a", content="7")),
    ),
    "ai sdk, for the model": around(
        says("assistant", part("tool-call", toolCallId="a", toolName="ticket", input=ARGUMENTS)),
        says("tool", part("tool-result", toolCallId="a", output=part("text", value="7"))),
    ),
    "ai sdk, for the page": with_parts(
        "text",
        part("step-start"),
        part("tool-ticket", toolCallId="a", state="output-available", input=ARGUMENTS),
    ),
    "ai sdk 4": with_parts(
        "text", part("tool-invocation", toolInvocation={"toolName": "ticket", "args": ARGUMENTS})
    ),
    "spans": [{"name": "chat", "attributes": each} for each in spans(json.dumps)],
    "otlp": [{"resourceSpans": [{"scopeSpans": [{"spans": OTLP_SPANS}]}]}],
}


def read(text):
    return conversations_in(message_lists(text), Counter())


def imported(tmp_path, text, *options):
    (tmp_path / "log.json").write_text(text)
    arguments = ["import", str(tmp_path / "log.json"), "--output", str(tmp_path / "log.feature"), *options]
    return CliRunner().invoke(_app, arguments, catch_exceptions=False).output


@pytest.mark.parametrize("name", LOGS)
@pytest.mark.parametrize("indent", [None, 2])
def test_every_format_gives_the_same_conversation(name, indent):
    assert read("\r\n\r\n".join(json.dumps(each, indent=indent) for each in LOGS[name])) == [TURNS]


def test_a_decision_is_imported_as_it_was_made():
    call = part("tool-call", toolCallId="a", toolName="refund", input={})
    held = says("assistant", call, part("tool-approval-request", approvalId="b", toolCallId="a"))
    allowed = says("tool", part("tool-approval-response", approvalId="b", approved=True))
    assert read(json.dumps([says("user", ASKED), held, allowed])) == [
        [Turn(ASKED, [Part("call", "refund", {}, approved=True)])]
    ]
    waiting = says("assistant", part("tool-refund", state="approval-requested", approval={"id": "b"}))
    assert read(json.dumps([says("user", ASKED), waiting])) == [[Turn(ASKED)]]


def test_what_cannot_be_replayed_is_counted_and_never_taken_for_words():
    cited = says("assistant", *(part("text", text=each) for each in ("Green", " ", "and wet.")))
    items = [part("custom_tool_call", input="select 1"), part("web_search_call")]
    log = [{"input": [says("user", part("input_image"))], "output": [*items, cited]}]
    turns = conversations_in(message_lists(json.dumps(log)), left_out := Counter())
    assert turns == [[Turn(NO_WORDS, [Part("say", "Green and wet.")])]]
    assert [*left_out] == ["user input_image", "assistant custom_tool_call", "assistant web_search_call"]


def test_a_span_gives_its_first_choice_and_one_that_was_cut_short_spoils_no_other():
    choices = [says("assistant", part("text", content=each), key="parts") for each in (SAID, LAST)]
    whole = {"gen_ai.input.messages": OTEL[:1], "gen_ai.output.messages": choices}
    assert read(json.dumps([{"gen_ai.input.messages": '[{"ro'}, whole])) == [
        [Turn(ASKED, TURNS[0].parts[1:])]
    ]


def test_a_chain_of_responses_is_one_list_however_long():
    log = [{"id": at + 1, "previous_response_id": at, "input": f"Number {at}?"} for at in range(300)]
    assert [*map(len, message_lists(json.dumps(log)))] == [300]


def test_conversations_that_differ_only_in_a_calls_arguments_stay_apart():
    assert len(read(json.dumps([CHAT, json.loads(json.dumps(CHAT).replace("parcels", "post"))]))) == 2


def test_separate_conversations_stay_apart():
    log = [{"messages": CHAT}, {"input": "Hello", "message": "a log's own words"}]
    assert read(json.dumps(log)) == [TURNS, [Turn("Hello")]]


def test_it_says_what_it_replaced_and_replaces_no_file(tmp_path):
    log = json.dumps([says("user", part("text", text="I am ana@shop.test"), part("image"))])
    said = imported(tmp_path, log)
    assert "email address, with: person1@example.com" in said
    assert "Left out: user image (1)" in said
    assert "ana@" not in said + (tmp_path / "log.feature").read_text()
    with pytest.raises(UsageError, match="Add --force"):
        imported(tmp_path, log, "--verbatim")
    imported(tmp_path, log, "--verbatim", "--force")
    assert "ana@shop.test" in (tmp_path / "log.feature").read_text()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"role": "user", "content": "Hi"}\n{"role": ', "not JSON.* line 2"),
        ('[{"role": "bot", "content": "Hi"}]', 'its role is "bot"'),
        (json.dumps(CHAT).replace('"ticket"', "null"), "a tool call has no name"),
        (
            json.dumps([{"input": "A?"}, {"input": "B?"}, *[{"output": CHAT[-1:]}] * 2]),
            "two replies come in a row",
        ),
        ('{"name": "chat", "attributes": {}}', "holds no question"),
    ],
)
def test_a_refusal_names_its_cause(tmp_path, text, cause):
    with pytest.raises(UsageError, match=cause):
        imported(tmp_path, text)


WORDS = st.sampled_from(re.findall(r'"([\w.-]+)"', json.dumps(LOGS)))
ANY_JSON = st.recursive(
    WORDS | st.none() | st.integers(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
)


@seeded
@given(st.sampled_from([*LOGS.values()]), st.data())
def test_a_damaged_log_is_imported_or_refused_plainly(tmp_path_factory, log, data):
    place = log = json.loads(json.dumps(log))
    while True:
        key = data.draw(st.sampled_from([*place] if isinstance(place, dict) else range(len(place))))
        if not (place[key] and isinstance(place[key], dict | list) and data.draw(st.integers(0, 5))):
            break
        place = place[key]
    place[key], folder = data.draw(ANY_JSON), tmp_path_factory.mktemp("damaged")
    try:
        imported(folder, json.dumps(log))
    except UsageError:
        assert not (folder / "log.feature").exists()
    else:
        assert read_feature(str(folder / "log.feature")).scenarios


TRICKY = [
    '"',
    "'''",
    '"""',
    '\n"”"\n',
    "```",
    "\\",
    "\n",
    "\n",
    "\r",
    " ",
    "“",
    "# a",
    "@b",
    "| c |",
    "Given d",
    ":",
    "\u2028",
]
TEXTS = (
    st.lists(st.sampled_from(TRICKY) | st.text(max_size=3), min_size=1, max_size=8)
    .map("".join)
    .filter(str.strip)
)


@seeded
@given(TEXTS, TEXTS, TEXTS)
def test_any_text_comes_back_from_the_feature_as_it_was(tmp_path_factory, question, argument, answer):
    load_steps(None)
    call = part("tool_use", name="tool", input={"text": argument})
    log = [says("user", question), says("assistant", call), says("assistant", answer)]
    file = tmp_path_factory.mktemp("texts") / "log.feature"
    file.write_text(feature_of(read(json.dumps(log)), "log.json"), encoding="utf-8")
    (scenario,) = read_feature(str(file)).scenarios
    called, answered, asked = (
        step.text or definition_of(step).match(step.name).arguments[-1].value for step in scenario.steps[:3]
    )
    assert (json.loads(called), answered, asked) == ({"text": argument}, answer, question)


def test_an_imported_scenario_passes_on_a_sound_backend_and_fails_on_one_that_forgets(shell):
    held = part("tool-refund", state="output-available", input={"order": "A17"}, approval={"approved": True})
    refund = [says("user", "Refund it."), says("assistant", held, part("text", text="Done."), key="parts")]
    (shell.folder / "log.json").write_text(json.dumps([*CHAT, *refund, says("user", "Hello?")]))
    assert "really runs these tools: refund, ticket" in shell.run("turnspec", "import", "log.json").stdout
    write_target(shell.folder)
    assert (sound := shell.run("turnspec", "check", "features")).returncode == 0, sound.stdout
    write_target(shell.folder, switches=["forgets-history"])
    assert shell.run("turnspec", "check", "features").returncode == 1
    results = json.loads((shell.folder / "reports" / "results.json").read_text())
    (mine,) = (each for each in results["scenarios"] if each["feature"].startswith("Imported"))
    assert mine["failure"]["message"].startswith('The model was not sent "It is at the desk.')
