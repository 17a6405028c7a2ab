"""AG-UI: its driver, its grammar, and its shorthand for runs of events."""
