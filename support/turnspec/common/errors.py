"""The one error that the command line reports without a traceback."""


class UsageError(Exception):
    """Something that the user can put right. The message says what."""
