"""Places that defects of several chapters are made in."""

from tests.mutants.changes import at

ADDED_USAGE = at("model_turn.ModelCall.take", "earlier_usage + B if _ else _")
DELTA = at("output.RunOutput.add_text", "write_delta()").argument(1)
HISTORY = at("model_turn.next_request", "_.history")
OWN_CALLS = at("model_turn.play_model_turn", "toolbox.run()").loop
EVERY_LOGGED_RUN = at("history.HistoryLoader.read", "await A.unstored_runs(B, before=C)").becomes("""
    [
        (run_id, logged.position)
        for run_id, _ in await A._below(f"thread:{B}:logs", 2**53, -1)
        if (logged := await A.run(run_id)) and logged.position < C
    ]
""")
