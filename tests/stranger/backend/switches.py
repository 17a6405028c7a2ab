"""The switches named in STRANGER_SWITCHES. The catalogue beside this package says what each one does."""

import os

_ON = frozenset(os.environ.get("STRANGER_SWITCHES", "").split())


def defect(name):
    """Whether to make this mistake."""
    return name in _ON


def choice(name):
    """Whether to do this thing in another way, which is just as sound."""
    return name in _ON
