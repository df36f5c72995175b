"""Regenerates Resources/Screenshots: `python -m Testing.host.screenshots [NAME...]`, for some of the files here."""

import argparse
import importlib
import os
import pkgutil
import tempfile
from pathlib import Path

from Testing.host import screenshots
from Testing.host.application import close_widgets, load_modules
from Testing.resources import ROOT

every = [found.name for found in pkgutil.iter_modules(screenshots.__path__) if not found.name.startswith("_")]
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", default=every, metavar="NAME", help=", ".join(every))
parser.add_argument("--study", nargs=2, type=Path, metavar=("STUDY", "OUT"), help="draw a real study, into OUT")
options = parser.parse_args()
screenshots.other_study, folder = options.study or (None, ROOT / "Resources" / "Screenshots")
folder.mkdir(exist_ok=True)

load_modules(ROOT / "ProstateCAD")
for name in options.names:
    with tempfile.TemporaryDirectory() as os.environ["PROSTATECAD_REVIEWS"]:
        screenshots.open_views()
        importlib.import_module(f"{screenshots.__name__}.{name}").take(folder)
        close_widgets()
