"""A scenario as it is played: its model, its readers, and the object that steps talk to."""
