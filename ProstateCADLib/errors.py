"""The one family of errors. A message names the file or series, the cause and what to do."""


class ProstateCADError(Exception):
    """A step could not be done; the message is written for the user."""


class InputError(ProstateCADError):
    """The input or the request is at fault. The command exits with status 2."""


class Cancelled(ProstateCADError):
    """Raised by a progress callback to stop the work."""
