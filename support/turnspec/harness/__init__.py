"""Plays the model and the reader around a backend."""

from turnspec.harness._harness import Harness
from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.backends.target import Target
from turnspec.harness.backends.target_file import load_target
from turnspec.harness.drivers.contract import ContractDriver
from turnspec.harness.drivers.driver import Driver, Run, Translator
from turnspec.harness.drivers.narrator import Narrator
from turnspec.harness.errors import BrokenPromise, CannotTell, NotChecked
from turnspec.harness.history.facts import Exchange

__all__ = [
    "BrokenPromise",
    "CannotTell",
    "ContractDriver",
    "Driver",
    "Exchange",
    "Harness",
    "Narrator",
    "NotChecked",
    "Run",
    "Scenario",
    "Target",
    "Translator",
    "load_target",
]
