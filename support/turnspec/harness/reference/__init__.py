"""What a scenario can reach only in the reference pipeline: its processes, Redis, store and agents."""
