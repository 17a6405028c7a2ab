"""The one lifecycle under every way of running the suite.

The engine sets a backend up, plays a scenario, winds it down, runs the laws, assigns blame and gives back an
Outcome. `jobs` shares that work among processes.
"""

from turnspec.harness._scenario.scenario import Choices
from turnspec.harness.engine.engine import Engine
from turnspec.harness.engine.play import Play, Step

__all__ = ["Choices", "Engine", "Play", "Step"]
