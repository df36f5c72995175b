"""The one family of errors. A message names the file or series, the cause and what to do."""

import importlib.util
from collections.abc import Iterable


class ProstateCADError(Exception):
    """A step could not be done; the message is written for the user."""


class InputError(ProstateCADError):
    """The input or the request is at fault. The command exits with status 2."""


class Cancelled(ProstateCADError):
    """Raised by a progress callback to stop the work."""


def require_extra(extra: str, packages: Iterable[str], purpose: str) -> None:
    """Raises unless these packages of one of the project's extras are installed."""
    if missing := [package for package in packages if not importlib.util.find_spec(package)]:
        raise ProstateCADError(
            f'{purpose} needs {" and ".join(missing)}. In the ProstateCAD folder, run: pip install ".[{extra}]"'
        )
