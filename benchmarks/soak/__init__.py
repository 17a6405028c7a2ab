"""The soak: `python -m benchmarks.soak`. docs/soak.md gives its method and figures."""
