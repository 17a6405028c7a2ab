"""The soak: `python -m benchmarks.soak`. docs/how-it-works/soak.md gives its method and figures."""
