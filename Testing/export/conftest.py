import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ProstateCADLib.export.results import write_report
from Testing.export.oblique import analysis_of, finished_review, write_study
from Testing.host.fixtures import scene  # noqa: F401


@pytest.fixture(scope="session")
def oblique_study(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("oblique"), StudyID="7", StudyTime="101500", AccessionNumber="A-4711")


@pytest.fixture(scope="session")
def oblique(oblique_study):
    return analysis_of(oblique_study)


@pytest.fixture(scope="session")
def automatic(oblique, tmp_path_factory):
    """The folder of the report without a review."""
    write_report(oblique, folder := tmp_path_factory.mktemp("automatic"))
    return folder


@pytest.fixture(scope="session")
def reviewed(oblique, tmp_path_factory):
    write_report(oblique, folder := tmp_path_factory.mktemp("reviewed"), review=finished_review(oblique))
    return folder


@pytest.fixture(scope="session")
def tool():
    """Runs another program, and gives all that it prints."""

    def run(name, *arguments, check=True):
        program = shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name)
        if not program:
            pytest.skip(f"needs {name}")
        done = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, errors="replace")
        assert not (check and done.returncode), done.stdout + done.stderr
        return done.stdout + done.stderr

    return run
