"""The errors that a user is meant to read: the command prints them without a traceback."""


class InputError(ValueError):
    """A mistake in what the user supplied. The message names the cause; the command exits 2."""


class RunError(RuntimeError):
    """Valid input that could not be carried out, such as a dead server or a full disk. The command exits 1."""
