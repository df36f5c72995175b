"""Progress on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ProstateCADLib.progress import Progress, silent


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal. In a pipe or log it stays quiet, so that an error is the only message there."""
    if not sys.stderr.isatty():
        yield silent
        return
    from tqdm import tqdm

    with tqdm(total=1.0, bar_format="{percentage:3.0f}% |{bar:30}| {desc}", leave=False) as bar:

        def show(fraction: float, message: str) -> None:
            bar.n = fraction
            bar.set_description_str(message)

        yield show
