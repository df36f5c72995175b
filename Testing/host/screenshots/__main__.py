"""Regenerates Resources/Screenshots: `python -m Testing.host.screenshots [NAME...]`, for some of the files here."""

import importlib
import pkgutil
import sys

from Testing.host import screenshots
from Testing.host.application import close_widgets, load_modules
from Testing.resources import ROOT

load_modules(ROOT / "ProstateCAD")
every = [found.name for found in pkgutil.iter_modules(screenshots.__path__) if not found.name.startswith("_")]
for name in sys.argv[1:] or every:
    screenshots.open_views()
    importlib.import_module(f"{screenshots.__name__}.{name}").take(ROOT / "Resources" / "Screenshots")
    close_widgets()
