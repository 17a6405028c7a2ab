"""The engine: it sets a scenario up, winds it down, runs the laws, assigns blame, and gives an Outcome."""
