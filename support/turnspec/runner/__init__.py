"""Plain `behave` with turnspec's steps, hooks and report: `runner = turnspec.runner:Runner` in behave.ini."""

from turnspec.runner._plain import Runner

__all__ = ["Runner"]
