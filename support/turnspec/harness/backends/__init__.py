"""Backends under test: the reference pipeline, a command, or a bare URL."""
