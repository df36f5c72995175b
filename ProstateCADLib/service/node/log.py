"""The node's log. Only words written in this package go into it: no header value, path or error text of a study."""

import errno
import logging
import traceback
import warnings
from pathlib import Path

LOG = logging.getLogger("prostatecad.node")
_LIBRARY = Path(__file__).parents[2]


def silence_dicom_libraries() -> None:
    """Their messages quote whole data sets, and any value that breaks the standard."""
    for name in ("pydicom", "pynetdicom"):
        logger = logging.getLogger(name)
        logger.propagate, logger.handlers = False, [logging.NullHandler()]
    warnings.filterwarnings("ignore", module=r"pydicom|pynetdicom")


def describe(error: BaseException) -> str:
    """Its kind and the line of ours where it arose, but not its text."""
    kind = errno.errorcode.get(getattr(error, "errno", 0), type(error).__name__)
    frames = [(Path(frame.filename), frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    ours = [f" at {file.relative_to(_LIBRARY).as_posix()}:{line}" for file, line in frames if _LIBRARY in file.parents]
    return kind + "".join(ours[-1:])
