"""Plays the model and the reader around a backend."""
