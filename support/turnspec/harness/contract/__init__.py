"""What a scenario can do and look at only on a backend that follows turnspec's HTTP contract.

Unlike a check, an `expect_` function is given the Scenario, since it makes requests of its own.
"""
