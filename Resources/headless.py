"""Runs any `prostatecad` command inside Slicer, and ends Slicer with the command's status.

    Slicer --no-splash --no-main-window --python-script headless.py -- analyze STUDY -o OUT

`--install-packages` before the command allows the Python packages that Slicer lacks to be installed.
"""

import sys
import traceback
from pathlib import Path

import slicer

INSTALL_OPTION = "--install-packages"


def run(arguments: list[str]) -> int:
    root = Path(__file__).resolve().parent.parent
    sys.path[:0] = [str(root / "ProstateCAD"), str(root)]  # the modules' folder in a checkout, and once installed
    from ProstateCADPanels.packages import ensure_packages, missing_packages

    from ProstateCADLib.errors import ProstateCADError

    if arguments[:1] == ["--"]:
        arguments = arguments[1:]
    try:
        if arguments[:1] == [INSTALL_OPTION]:
            ensure_packages(ask=False)
            arguments = arguments[1:] or ["--version"]
        if missing := missing_packages():
            raise ProstateCADError(f"Slicer lacks {', '.join(missing)}. Put {INSTALL_OPTION} before the command once.")
    except ProstateCADError as error:
        print(f"prostatecad: {error}", file=sys.stderr)
        return 1

    from ProstateCADLib.cli.main import main

    return main(arguments)


if __name__ == "__main__":
    status = 1
    try:
        status = run(sys.argv[1:])
    except Exception:
        traceback.print_exc()
    finally:
        slicer.util.exit(status)  # Slicer keeps running after a script, even one that raises
