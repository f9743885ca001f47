"""The error that users see."""


class InputError(Exception):
    """Bad input. The message names the cause and the fix, and is safe to print."""


class Unparsable(InputError):
    """A file that a workflow may reach has a syntax error."""
