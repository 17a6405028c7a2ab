"""Asking a backend questions outside any scenario, to learn it: before a run, and for `turnspec init`."""
