"""The served tools for replicas.toml. From outside, the suite knows each by the mark in its description."""

import scenario_tools

from turnspec.harness.backends.tools.toolbox import SPECS

TOOLS = {spec.name: scenario_tools.TOOLS[spec.name] for spec in SPECS}
for _spec in SPECS:
    TOOLS[_spec.name].__doc__ = _spec.description
