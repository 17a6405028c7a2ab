"""`turnspec import`: from a conversation that really happened to a scenario that replays it."""
