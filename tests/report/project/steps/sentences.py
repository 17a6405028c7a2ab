import os
import signal

from behave import given, register_type, step, then, when

from tests.report.evidence import HOSTILE, enormous_evidence, evidence_of, two_turns
from turnspec.harness.outcome import Measure, StepResult

register_type(Number=int)


@step("{count:Number} readers wait")
def readers_wait(context, count):
    context.readers = count


@step("the clock reads {:Number}")
def clock_reads(context, hour):
    context.hour = hour


@given("a backend")
def backend(context):
    context.answer = None


@when('the model answers "{text}"')
def answers(context, text):
    context.answer = text
    context.outcome.evidence = evidence_of(text)


@when("the model answers with markup and a key")
def answers_with_markup(context):
    context.answer = HOSTILE
    context.outcome.evidence = evidence_of(HOSTILE, prompt=HOSTILE, tool=HOSTILE)


@when("the model speaks before and after a tool, in two turns")
def answers_around_a_tool(context):
    context.outcome.evidence = two_turns()


@when("the model answers at enormous length")
def answers_at_length(context):
    context.outcome.evidence = enormous_evidence()


@when("these are measured:")
def measured(context):
    context.outcome.evidence.measures = [Measure(**row.as_dict(), unit="bytes") for row in context.table]


@when("someone presses Ctrl-C")
def interrupt(context):
    raise KeyboardInterrupt


@when("the run is killed")
def killed(context):
    os.kill(os.getpid(), signal.SIGKILL)


@then('the answer reads "{text}"')
def reads(context, text):
    context.compared = (text, context.answer)
    assert context.answer == text, "The answer is not what the model said."


@then("the store holds the turn")
def stored(context):
    context.outcome.steps[-1] = StepResult(status="not_checked", note="the store is out of reach")
