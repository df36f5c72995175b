"""The message for a package of the `pathology` extra that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager

from ProstateCADLib.errors import ProstateCADError


@contextmanager
def needs_extra(purpose: str) -> Iterator[None]:
    """Goes round an import."""
    try:
        yield
    except ImportError as error:
        raise ProstateCADError(
            f"{purpose} needs {error.name or 'OpenSlide'}, which is not installed. In Slicer the Pathology module "
            'offers to install it; elsewhere run pip install ".[pathology]" in the ProstateCAD folder.'
        ) from error
