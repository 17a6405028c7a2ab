"""The worker: it takes runs, plays them against a model, and stores them once they have ended."""
