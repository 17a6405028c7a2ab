"""Plays the model and the reader around a backend."""

from turnspec.harness._backends.target import Target
from turnspec.harness._backends.target_file import load_target
from turnspec.harness._drivers.contract import ContractDriver
from turnspec.harness._drivers.driver import Driver, Run, Translator
from turnspec.harness._drivers.narrator import Narrator
from turnspec.harness._errors import BrokenPromise, CannotTell, NotChecked
from turnspec.harness._harness import Harness
from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.history._facts import Exchange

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
