"""The progress-and-cancel callback that every long function takes."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the fraction done and what is going on. It cancels the work by raising `errors.Cancelled`."""


def silent(fraction: float, message: str) -> None:
    """The callback of a caller who is not watching."""


def portion(progress: Progress, start: float, end: float) -> Progress:
    """A callback for one step, whose 0 to 1 fills `start` to `end` of the whole."""
    return lambda fraction, message: progress(start + fraction * (end - start), message)
