"""The model: what it will do, what it is sent, and its tools."""

from turnspec.harness import Scenario
from turnspec.harness.actions import approval, dialects, named_models, scripting
from turnspec.harness.actions import tools as tool_actions
from turnspec.harness.checks import approvals, model_calls, tools, words
from turnspec.harness.checks.dialects import calls_are_run_as_made
from turnspec.harness.sentences import Subject, after

Subject(
    "What the model and its provider will do when they are next called", scripting, dialects, named_models
)

then = Subject("What the model is sent, and how often").then
then('the model is sent "{words:Text}"', words.model_is_sent)
then('the model is not sent "{words:Text}"', words.model_is_not_sent)
then(
    'the model is never sent "{words:Text}"',
    after(Scenario.settled_history_or_refusal, words.model_is_never_sent),
)
then('the system prompt contains "{words:Text}"', words.system_prompt_contains)
then('the system prompt does not contain "{words:Text}"', words.system_prompt_lacks)
then("the model is sent this conversation:", model_calls.conversation_is_sent, table=("who", "said"))
then("the model is sent only the last {count:Number} of those turns, whole", model_calls.last_turns_are_sent)
then("the model is sent the question unchanged", model_calls.question_is_sent_unchanged)
then("the model is called {times:Times}", model_calls.model_is_called)
then(
    "the model is never called", after(Scenario.settled_history_or_refusal, model_calls.model_is_never_called)
)
then(
    'the model is never asked "{prompt:Text}"',
    lambda turn, prompt: words.model_is_never_asked(turn.history, prompt),
)
then("the call to the model is closed", after(Scenario.settled_call, model_calls.model_call_is_closed))
then("the backend waited at least {seconds:Seconds} before each retry", model_calls.retries_wait_at_least)
then("the backend pauses between its tries", model_calls.retries_are_spaced)

then = Subject("Tools: the calls that the model will make, and what comes of them", tool_actions).then
then('the tool "{name:Text}" is called with {arguments:Json}', tools.tool_is_called_with)
then('the tool returns "{words:Text}"', tools.tool_returns)
then(
    'the tool returns the whole of "{name:Text}"', after(tool_actions.read_file, tools.tool_returns_the_file)
)
then("the tool fails", tools.tool_fails)
then('the tool fails, mentioning "{words:Text}"', tools.tool_fails)
tools_reach_stage = after(tool_actions.await_tools, tools.tools_have_reached)
then("{count:Number} tools are running", tools_reach_stage)
then("the tool is interrupted", tools_reach_stage, stage="interrupted")
then("the tool was started only once", tools_reach_stage, lambda turn: tools.tool_started_once(turn.history))
then("no tool is run", tools.no_tool_is_run)
then("each call is run as the model made it", calls_are_run_as_made)
then("the reader sees {count:Number} tool calls, each with its result", tools.calls_have_results)
then("the reader is told that the tool call was cancelled", tools.call_is_cancelled)
then("the reader is told that the running tool was cancelled", tools.running_tool_is_cancelled)
then('the caller is asked to run "{name:Text}" with {arguments:Json}', tools.call_is_handed_over)
then("the model is sent every tool result", tools.every_result_is_sent)
then('the model is sent the tool result "{output:Text}"', tools.result_is_sent)
then(
    "the model is sent at most {size:Size} of it: the head and the tail, marked as cut",
    tools.result_is_sent_cut,
)
then("neither the model nor the reader learns the secret", tools.secret_is_kept)

then = Subject("Tool calls that wait for the reader's approval", approval).then
then("the reader is asked for approval, and shown what the model wants to do", approvals.approval_is_asked)
then(
    "the stored turn still asks for approval", after(Scenario.stored_turn, approvals.approval_is_still_asked)
)
then("the tool that needs approval has not run", approvals.approval_tool_ran, times=0)
then("the tool that needs approval has run {times:Times}", approvals.approval_tool_ran)
then("the model is sent the result of the allowed call", approvals.allowed_result_is_sent)
then("the reader sees that the denied call is over", approvals.denial_is_shown)
then("only the calls that were allowed have run", approvals.decisions_are_followed)
