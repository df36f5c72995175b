import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from Testing.host.fixtures import skip_without_qt
from Testing.resources import ROOT

skip_without_qt()


@pytest.mark.skipif(not find_spec("PyQt5"), reason="needs PyQt5")
def test_every_panel_on_qt_5():
    """One process cannot hold both versions of Qt."""
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "Testing/panels", "--ignore", __file__]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | {"QT_HOST": "PyQt5"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
