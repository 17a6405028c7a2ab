"""Plain `behave` with turnspec's steps, hooks and report: `runner = turnspec.runner:Runner` in behave.ini."""

from typing import Any

from behave import runner

from turnspec.processes.forker_start import head_start, importing
from turnspec.runner._outputs import pair_outputs

__all__ = ["Runner"]


class Runner(runner.Runner):  # type: ignore[misc]
    def __init__(self, config: Any) -> None:
        super().__init__(config)
        pair_outputs(config)

    def run(self) -> bool:
        with head_start(unless=self.config.dry_run):
            with importing():
                from turnspec.runner.plain import PlainRunner  # noqa: PLC0415 - beside the forker's imports

            return PlainRunner(self.config).run()
