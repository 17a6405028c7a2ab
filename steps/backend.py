"""The backend itself: its replies, its settings, its processes, its storage and its agents."""

from turnspec.harness import Scenario
from turnspec.harness.actions import stray_requests
from turnspec.harness.checks import replies
from turnspec.harness.contract import requests
from turnspec.harness.reference import access, agents, faults, operating, storage
from turnspec.harness.reference import agent_checks as agent
from turnspec.harness.sentences import Subject, after, so_far

then = Subject("Requests that the backend may turn down, and its replies", requests, stray_requests).then
is_refused = after(so_far, replies.request_is_refused)
then("the request is refused with status {status:Number}", is_refused)
then('the request is refused with status {status:Number}, mentioning "{words:Text}"', is_refused)
then("the backend replies that there is nothing more", after(so_far, replies.reply_has_status), status=204)
then("the backend replies with the same turn", after(so_far, replies.reply_names_the_same_turn))
then("the backend replies without an error of its own", after(so_far, replies.reply_is_no_server_error))

then = Subject("How an operator sets the backend up, and who can then reach it", operating, access).then
then("it listens on this machine only", after(so_far, operating.listens_on_loopback_only))
then('it refuses to start, mentioning "{words:Text}"', after(so_far, operating.refuses_to_start))
then("the page may read the reply", after(so_far, replies.page_may_read_reply))
then(
    "every route refuses a stranger with {credentials}",
    after(access.try_every_route, access.every_route_refuses),
    credentials=access.CREDENTIALS,
)
then('the turn\'s link alone shows "{text:Text}"', after(access.follow_link, access.link_shows))

then = Subject("What happens to the backend's processes, its Redis and its store", faults).then
then("the worker exits cleanly", after(faults.await_exit, faults.exited_cleanly))
then("the health check passes", after(requests.await_health, replies.reply_has_status), status=200)
then(
    'the health check fails, mentioning "{words:Text}"', after(requests.await_health), is_refused, status=503
)

then = Subject("Redis and the database, read without the backend's help").then
own_logs = after(Scenario.settled_history), after(storage.read_logs, storage.logs_are_apart)
then("each turn has a log of its own", *own_logs)
then("each turn has a log of its own in Redis", *own_logs)
then(
    "the database holds what the reader saw, with a preview of each long tool result",
    after(storage.read_row, storage.row_is_as_seen),
)

then = Subject("An agent that runs as a subprocess: what it will do, and what comes of it", agents).then
its_run, its_turn = agent.look_at_agent, agent.look_at_agent_after_turn
then(
    "the agent is sent this conversation:", after(its_run, agent.is_sent_conversation), table=("who", "said")
)
then(
    'the agent is told of the tool "{tool:Text}", and that it has {seconds:Seconds}',
    after(its_run, agent.is_told_tool_and_deadline),
)
then("the agent is told to stop", after(its_run, agent.is_told_to_stop), awaiting="cancel")
then("the agent has none of the pipeline's keys", after(its_run, agent.has_no_keys))
then("the agent's command has not been through a shell", after(its_run, agent.has_had_no_shell))
then(
    "the agent is sent every tool result",
    after(its_turn, agent.is_sent_every_result),
    awaiting="tool_response",
)
then("the finished answer is everything that the agent wrote", after(its_turn, agent.answer_is_whole))
files_are_attached = after(its_turn, agent.files_are_attached)
then("the file is attached, with its name and contents unchanged", files_are_attached)
then("only the first {count:Number} files are attached", files_are_attached)
then(
    "a summary of the turn gives the file's name and not its contents",
    after(agent.read_summary, agent.summary_names_the_files),
)
then('the last message reads "{text:Text}", with the warning "{warning:Text}"', agent.last_message_reads)
then(
    'the error names the agent\'s "{message:Text}" and the state "{state:Text}"', agent.error_names_the_state
)
then('the operator\'s log mentions "{words:Text}"', after(agent.read_worker_log, agent.log_mentions))
then("nothing of the agent is left running", after(agent.await_processes_gone, agent.nothing_is_left))
