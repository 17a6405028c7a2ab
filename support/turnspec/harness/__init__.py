"""Plays the model and the reader around a backend."""

from turnspec.harness._contract import ContractDriver
from turnspec.harness._driver import Driver, Run, Translator
from turnspec.harness._errors import BrokenPromise, CannotTell, NotChecked
from turnspec.harness._harness import Harness
from turnspec.harness._narrator import Narrator
from turnspec.harness._target import Target
from turnspec.harness._target_file import load_target

__all__ = [
    "BrokenPromise",
    "CannotTell",
    "ContractDriver",
    "Driver",
    "Harness",
    "Narrator",
    "NotChecked",
    "Run",
    "Target",
    "Translator",
    "load_target",
]
