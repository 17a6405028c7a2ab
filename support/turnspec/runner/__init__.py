"""Plain `behave` with turnspec's steps, hooks and report: `runner = turnspec.runner:Runner` in behave.ini."""

from contextlib import nullcontext
from pathlib import Path

from behave import runner

from turnspec._forker_start import head_start

__all__ = ["Runner"]


class Runner(runner.Runner):  # type: ignore[misc]
    def run(self) -> bool:
        plays_the_reference = not (self.config.dry_run or Path("turnspec.toml").exists())
        with head_start() if plays_the_reference else nullcontext():
            from turnspec.runner._plain import PlainRunner  # noqa: PLC0415 - while the pipeline is imported

            return PlainRunner(self.config).run()
