"""A worker that wakes after its lease has run out must not act for turns that it has lost."""

from turnspec.harness import Harness, actions
from turnspec.harness._waiting import until
from turnspec.harness.history.facts import FaultInjected
from turnspec.harness.reference import faults

_MODELS = """
import os, signal, sys
from turnspec.providers import ProviderError

class Freezing:
    def create_adapter(self, provider_id, model):
        return self

    async def stream(self, request):
        print("The model is called", file=sys.stderr, flush=True)
        if not hasattr(self, "woken"):
            os.kill(os.getpid(), signal.SIGSTOP)
            self.woken = True
        raise ProviderError("provider_unavailable", "Busy", retryable=True, retry_after=0)
        yield

MODELS = Freezing()
"""


def test_a_woken_worker_does_not_call_the_model_again_for_a_turn_that_has_ended(tmp_path, monkeypatch):
    (tmp_path / "freezing.py").write_text(_MODELS)
    monkeypatch.syspath_prepend(tmp_path)
    with Harness(model_factory="freezing:MODELS", settings={"TURNSPEC_LEASE_SECONDS": "1"}) as harness:
        scenario, reference = harness.scenario, harness.scenario.backend
        scenario.do(actions.WillAnswer("It left the depot"), actions.Ask("Where is my parcel?"))
        worker = reference.cluster.workers[0]
        assert until(lambda: "The model is called" in worker.log(), reference.patience)
        scenario.record(FaultInjected(label="the worker has frozen itself"))
        reference.cluster.add_worker()
        assert scenario.settled_turn().response.error.code == "worker_lost"

        faults.wake_worker(scenario)

        assert worker.log().count("The model is called") == 1
