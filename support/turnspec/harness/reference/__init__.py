"""Actions, fetches and checks that need the reference pipeline: its processes, Redis, store and agents."""
