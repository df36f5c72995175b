"""Create a multi-reader study, follow its progress and collect its reads."""

import argparse
import sys

from ProstateCADLib.cli.options import add_commands


def configure(parser: argparse.ArgumentParser) -> None:
    add_commands(parser, sys.modules[__name__], "STEP")
