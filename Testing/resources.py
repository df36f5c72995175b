"""Where tests and benchmarks find what is not in the repository."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("PROSTATECAD_DATA", ROOT.parent / "shared" / "data"))


def peer_python(name):
    """The interpreter that `Testing/peers/install NAME` sets up."""
    return ROOT / ".peers" / name / "bin" / "python"
