"""Parses the command line, runs the command and turns its outcome into an exit status."""

import argparse
import sys
from collections.abc import Sequence

from ProstateCADLib import __version__
from ProstateCADLib.cli import commands
from ProstateCADLib.cli.options import add_commands
from ProstateCADLib.errors import InputError, ProstateCADError


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command. The status is 0 when done, 2 for bad input or usage, and 1 for anything else."""
    parser = argparse.ArgumentParser(
        prog="prostatecad",
        description="Shows where significant cancer is likely in prostate MRI. For research; not a medical device.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    add_commands(parser, commands, "COMMAND")
    try:
        options = parser.parse_args(arguments)
    except SystemExit as stop:
        return int(stop.code or 0)
    try:
        options.run(options)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        return 1
    except (ProstateCADError, OSError) as error:
        print(f"prostatecad: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("prostatecad: interrupted", file=sys.stderr)
        return 1
    return 0
