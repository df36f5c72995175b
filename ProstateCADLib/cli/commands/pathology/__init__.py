"""Map cancer on H&E and IHC slides, and carry it onto the MRI.

No trained model comes with ProstateCAD: train one on graded squares of your own laboratory's slides.
"""

import argparse
import sys

from ProstateCADLib.cli.options import add_commands


def configure(parser: argparse.ArgumentParser) -> None:
    add_commands(parser, sys.modules[__name__], "STEP")
