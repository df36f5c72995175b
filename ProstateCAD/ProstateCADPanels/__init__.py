"""The Qt code of all ProstateCAD modules. Every module imports this first, which makes the library importable."""

import sys
from pathlib import Path

_MODULE_FOLDER = Path(__file__).resolve().parent.parent
ROOT = _MODULE_FOLDER if (_MODULE_FOLDER / "ProstateCADLib").is_dir() else _MODULE_FOLDER.parent
"""Holds ProstateCADLib and Resources: the modules' own folder once installed, and the one above it in a checkout."""

if str(ROOT) not in sys.path:
    sys.path.insert(0, str(ROOT))


def icon_path(module_name: str) -> str:
    return str(ROOT / "Resources" / "Icons" / f"{module_name}.svg")
