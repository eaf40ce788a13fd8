"""The one error that is the caller's to mend. Any other is a fault of ours."""


class InputError(ValueError):
    """Data, a file or an option that cannot be used; the message names the cause."""
