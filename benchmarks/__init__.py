"""The speed benchmark: `python -m benchmarks`. Its method is in docs/how-it-works/performance.md."""
