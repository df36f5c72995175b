"""Fixtures for the tests that need Slicer; a folder's conftest.py imports those it uses."""

import tempfile

import pytest

from Testing.resources import ROOT


def skip_without_qt():
    pytest.importorskip("PySide6.QtWidgets", reason="needs Qt's system libraries (see .ci/run)", exc_type=ImportError)


@pytest.fixture
def scene():
    """An empty scene with the four-up layout's views. The test fails if VTK logs an error."""
    import slicer
    import vtk

    from Testing.host.scene import boot

    boot()
    log = vtk.vtkStringOutputWindow()
    vtk.vtkOutputWindow.SetInstance(log)
    yield slicer.mrmlScene
    slicer.mrmlScene.Clear()
    # Slicer logs the one about presets whenever it reads a scene that has an oblique view.
    errors = [entry for entry in log.GetOutput().split("\n\n") if "ERROR" in entry]
    assert not [error for error in errors if "invalid orientation preset name: Reformat" not in error]


@pytest.fixture(scope="session")
def module():
    """The ProstateCAD module, loaded from the checkout as Slicer loads it."""
    skip_without_qt()
    from Testing.host.application import load_modules

    return load_modules(ROOT / "ProstateCAD")["ProstateCAD"]


@pytest.fixture
def temporary_folder(tmp_path, monkeypatch):
    """Receives this process's temporary files, so that a test can see what is left behind."""
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
def made_up_job(monkeypatch):
    """The Logic runs `analyses.analyze_by_name`, which is quick and has known answers."""
    from Testing.host.analyses import analyze_by_name

    monkeypatch.setattr("ProstateCADLib.logic.main_job.analyze_source", analyze_by_name)
