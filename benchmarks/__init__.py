"""The speed benchmark: `python -m benchmarks`. docs/performance.md gives its method and figures."""
