"""Each backend here is a function that makes its model calls and returns what the reader is shown."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import date, datetime
from http.client import IncompleteRead
from itertools import count
from typing import Literal
from uuid import UUID, uuid4

import pytest
from pydantic import BaseModel, Field

from tests.replay.wire import post, send, user
from turnspec.replay import CallTool, Hold, Reply, Say, ScriptedProvider
from turnspec.replay._side_calls.schema_values import value_fitting

OPENING = ("Where do herons sleep?", "And what do they eat?")
ROUTE = {
    "type": "object",
    "properties": {"route": {"enum": ["chat", "refuse"]}, "query": {"type": "string"}},
    "required": ["route", "query"],
}
TOOLS = [{"type": "function", "function": {"name": "look"}}]


@pytest.fixture
def model():
    with ScriptedProvider(lenient=True) as scripted:
        yield scripted


class App:
    def __init__(self, model, turn):
        self.model, self.history, self._turn, self._days = model, [], turn, count(1)

    def ask(self, question):
        answer = self._turn(self, question)
        self.history += [user(question), {"role": "assistant", "content": answer}]
        return answer

    def open(self):
        shown = []
        for question in OPENING:
            self.model.mark_calls(question)
            shown.append(self.ask(question))
        found = self.model.learn_side_calls(shown)
        self.model.reset()
        self.history = []
        return found

    def call(self, messages, **fields):
        status, body = post(self.model.url, "chat", messages, **fields)
        assert status == 200, body
        if fields.get("stream") is False:
            message = json.loads(body)["choices"][0]["message"]
            return message["content"] or message["tool_calls"][0]["function"]["arguments"]
        chunks = (json.loads(line[6:]) for line in body.splitlines() if line.startswith(b"data: {"))
        return "".join(chunk["choices"][0]["delta"].get("content") or "" for chunk in chunks)

    def answer(self, question, **fields):
        today = f"{date.fromordinal(739000 + 40 * next(self._days)):%A %d %B %Y}"
        rules = f"Write a summary of the news, with a title. Today is {today}. Request {uuid4()}."
        return self.call([system(rules), *self.history, user(question)], **fields)

    @property
    def transcript(self):
        return "\n".join(f"{message['role']}: {message['content']}" for message in self.history)


def system(text):
    return {"role": "system", "content": text}


def title_first(app, question):
    app.call([system("Nomme ce dialogue en trois mots."), user(question)])
    return app.answer(question)


def title_after(app, question):
    answer = app.answer(question)
    app.call(f"{app.transcript}\nuser: {question}\nassistant: {answer}\nLabel:")
    return answer


def rewritten(app, question):
    asked = f"Follow-up: {question}\nMake it stand alone, given what came before:\n{app.transcript}"
    return app.answer(app.call(asked))


def routed_by_schema(app, question):
    wanted = {"type": "json_schema", "json_schema": {"name": "route", "schema": ROUTE}}
    routed = json.loads(app.call(question, response_format=wanted))
    return app.answer(routed["query"]) if routed["route"] == "chat" else "No."


def routed_by_tool(app, question):
    tools = [{"type": "function", "function": {"name": "route", "parameters": ROUTE}}]
    routed = json.loads(app.call(question, tools=tools, tool_choice="required", stream=False))
    return app.answer(routed["query"], tools=TOOLS)


def nothing_streamed(app, question):
    app.call([system("Is this rude?"), user(question)], stream=False)
    return app.answer(question, stream=False)


def only_the_model_differs(app, question):
    app.answer(question, model="gpt-5-nano")
    return app.answer(question)


def only_a_last_line_differs(app, question):
    app.call([*app.history, user(question), user("Now suggest what to ask next.")], tools=TOOLS)
    return app.call([*app.history, user(question)], tools=TOOLS)


def only_the_answer_has_words(app, question):
    app.call(question)
    return app.answer(question)


@pytest.mark.parametrize(
    "turn",
    [
        title_first,
        title_after,
        rewritten,
        routed_by_schema,
        routed_by_tool,
        nothing_streamed,
        only_the_model_differs,
        only_a_last_line_differs,
        only_the_answer_has_words,
    ],
)
def test_after_the_opening_only_the_answer_uses_the_script(model, turn):
    app = App(model, turn)
    assert len(app.open()) == 2
    for number in range(8):
        question, answer = f"Write a title for part {number}.", f"It is {'very ' * 50 * number}long."
        model.script(question, [Reply((Say(answer),)), Reply((Say("A call too many."),))])
        assert app.ask(question) == answer
        assert sorted((call.side_call, call.prompt) for call in model.calls[-2:]) == [
            (False, question),
            (True, None),
        ]


def test_a_system_prompt_that_mentions_a_summary_is_never_a_side_call(model):
    model.script("Hello.", [Reply((Say("Hi."),))])
    assert App(model, App.answer).ask("Hello.") == "Hi."


def test_the_answer_is_still_known_when_the_reader_picks_the_side_calls_model(model):
    def turn(app, question):
        app.call([system("Name it."), user(question)], model="small")
        return app.answer(question, model="large" if question in OPENING else "small")

    (app := App(model, turn)).open()
    model.script("Hello.", [Reply((Say("Hi."),))])
    assert app.ask("Hello.") == "Hi."


@pytest.mark.parametrize("fields", [{"stream": False}, {"response_format": {"type": "json_object"}}])
def test_a_kind_of_call_that_the_opening_never_showed_leaves_the_script_alone(model, fields):
    (app := App(model, App.answer)).open()
    model.script("Hello.", [Reply((Say("Hi."),))])
    assert "Hello." in app.call([system("Boil this down."), user("Hello.")], **fields)
    assert app.answer("Hello.", stream=False) == "Hi.", "a retry without streaming is still the answer"


def test_a_call_that_comes_after_the_opening_has_ended_is_learned_too(model):
    (app := App(model, App.answer)).open()
    app.call([system("Name this chat."), user(OPENING[1])])
    model.script("Hello.", [Reply((Say("Hi."),))])
    assert app.call([system("Name this chat."), user("Hello.")]) == "Hello."
    assert app.ask("Hello.") == "Hi."


@pytest.mark.parametrize(
    ("api", "fields"),
    [
        ("openai", {"text": {"format": {"type": "json_schema", "name": "route", "schema": ROUTE}}}),
        (
            "openai",
            {
                "tools": [{"type": "function", "name": "other"}, {"name": "route", "parameters": ROUTE}],
                "tool_choice": {"type": "function", "name": "route"},
            },
        ),
        ("anthropic", {"output_config": {"format": {"type": "json_schema", "schema": ROUTE}}}),
        ("anthropic", {"tools": [{"name": "route", "input_schema": ROUTE}], "tool_choice": {"type": "any"}}),
    ],
)
def test_every_call_gets_its_own_marker_in_the_form_that_it_asks_for(model, api, fields):
    model.mark_calls("Why?")
    for _ in range(2):
        post(model.url, api, "Why?", **fields)
    assert len({call.marker for call in model.calls}) == 2
    for call in model.calls:
        (part,) = call.answer.parts
        written = part.arguments if "tools" in fields else part.text
        assert json.loads(written) == {"route": "chat", "query": f"Why? {call.marker}"}


def test_no_tool_is_picked_from_among_several(model):
    model.mark_calls("Why?")
    post(
        model.url, "anthropic", "Why?", tools=[{"name": "pay"}, {"name": "say"}], tool_choice={"type": "any"}
    )
    assert not isinstance(model.calls[0].answer.parts[0], CallTool)


def guarded(app, question):
    schema = {"properties": {"safe": {"type": "boolean"}}}
    wanted = {"type": "json_schema", "json_schema": {"name": "Verdict", "schema": schema}}
    return app.answer(question) if json.loads(app.call(question, response_format=wanted))["safe"] else "No."


def test_another_choice_gets_past_a_guard_and_is_kept(model):
    app = App(model, guarded)
    assert app.open() == [], "a question that showed no marker teaches nothing"
    model.mark_calls("Why?", choice=1)
    assert len(model.learn_side_calls(app.ask("Why?").upper())) == 1
    model.script("Hello.", [Reply((Say("Hi."),))])
    assert app.ask("Hello.") == "Hi."


def test_a_side_calls_reply_can_be_written_out(model):
    (app := App(model, App.answer)).open()
    model.answer_side_calls("verdict", '{"safe": true, "about": "{prompt}"}')
    model.script('Say "hi".', [Reply((Say("Hi."),))])
    assert guarded(app, 'Say "hi".') == "Hi."
    assert json.loads(model.calls[0].answer.parts[0].text) == {"safe": True, "about": 'Say "hi".'}


def test_an_answer_that_is_sent_whole_can_be_held(model):
    (app := App(model, nothing_streamed)).open()
    model.script("Hello.", [Reply((Say("One two"),))], [hold := Hold("One")])
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(app.ask, "Hello.")
        assert (hold.reached.wait(10), answer.done()) == (True, False)
        model.release(hold)
        assert answer.result(10) == "One two"


@pytest.mark.parametrize("fault", ["error", "cut", "closed", "malformed"])
def test_an_answer_that_is_sent_whole_can_fail(model, fault):
    App(model, lambda app, question: app.call(question, stream=False)).open()
    model.script("Hello.", [Reply((Say("One two"),), fault=fault)])
    body = {}
    with (
        closing(send(model.url, "chat", "Hello.", stream=False)) as sent,
        suppress(ValueError, IncompleteRead),
    ):
        body = json.loads(sent.getresponse().read())
    assert (model.calls[0].prompt, "choices" in body) == ("Hello.", False)


class Step(BaseModel):
    note: str = Field(max_length=12)
    then: "Step | None"
    parts: list["Step"] = Field(max_length=3)


class Plan(BaseModel):
    kind: Literal["plan"]
    urgency: Literal["low", "high"]
    score: float = Field(gt=0, lt=1)
    stars: int = Field(ge=3, le=5)
    debt: int = Field(lt=-10, multiple_of=4)
    tags: list[str] = Field(min_length=3)
    reason: str = Field(min_length=80)
    pair: tuple[int, bool]
    extra: dict[str, int]
    due: datetime
    id: UUID
    first: Step
    maybe: str | None = None


@pytest.mark.parametrize("choice", [0, 1, 2])
def test_a_made_up_value_fits_its_schema(choice):
    plan = Plan.model_validate(value_fitting(Plan.model_json_schema(), "Where to? zqmarker", choice))
    assert plan.first.note.endswith("zqmarker")
    assert plan.maybe == "Where to? zqmarker"


@pytest.mark.parametrize("schema", [{"$ref": "#"}, {"type": "array", "minItems": 10**9}, {"$ref": "#/no"}])
def test_a_schema_that_nothing_fits_is_refused(model, schema):
    wanted = {"type": "json_schema", "json_schema": {"schema": schema}}
    assert post(model.url, "chat", "Hello.", response_format=wanted)[0] == 400


def test_a_question_keeps_its_script_when_its_numbers_are_hidden_and_not_when_it_is_another(model):
    (app := App(model, App.answer)).open()
    model.script("Bill 4111 1111, ada@example.com, today.", [Reply((Say("Billed."),))])
    assert app.ask("Refund [card] today.") != "Billed."
    assert app.ask("Bill [card], [email], today.") == "Billed."


def test_a_job_from_before_a_restart_is_not_learnt_as_a_side_call(model):
    def with_an_old_job(app, question):
        if question == OPENING[0]:
            App(model, None).answer("When is the train?")
        return app.answer(question)

    assert (app := App(model, with_an_old_job)).open() == []
    model.script("When is the train?", [Reply((Say("At nine."),))])
    assert app.ask("When is the train?") == "At nine."
