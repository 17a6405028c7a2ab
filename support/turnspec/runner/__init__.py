"""Plain `behave` with turnspec's steps, hooks and report: `runner = turnspec.runner:Runner` in behave.ini."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

from behave import runner

from turnspec._forker_start import head_start
from turnspec.runner._outputs import pair_outputs

__all__ = ["Runner"]


class Runner(runner.Runner):  # type: ignore[misc]
    def __init__(self, config: Any) -> None:
        super().__init__(config)
        pair_outputs(config)

    def run(self) -> bool:
        plays_the_reference = not (self.config.dry_run or Path("turnspec.toml").exists())
        with head_start() if plays_the_reference else nullcontext():
            from turnspec.runner._plain import PlainRunner  # noqa: PLC0415 - while the pipeline is imported

            return PlainRunner(self.config).run()
