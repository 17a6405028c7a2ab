"""What a scenario can reach only in the reference pipeline: its processes, Redis, store and agents.

Unlike a check, an `expect_` function is given the Scenario, since it has to look at something live.
"""
