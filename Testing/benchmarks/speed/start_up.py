"""What the command and the modules cost before they do anything."""

from Testing.benchmarks.harness.page import Row
from Testing.benchmarks.harness.timing import command, single
from Testing.host.application import load_modules, start
from Testing.resources import ROOT


def rows():
    yield Row("`prostatecad --help`", "", command=command("--help"))
    start()
    yield Row("Loading all modules as Slicer starts", "", panel=single(load_modules, ROOT / "ProstateCAD"))
