"""The reference pipeline as real processes, with their Redis and their store."""
