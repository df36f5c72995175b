"""Each page's examples run in order, in a folder of their own, on the files of inputs.py."""

import importlib.util
import itertools
import re
import runpy
import shlex
import shutil
import sys
import tomllib
from concurrent.futures import Future
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import create_autospec

import numpy as np
import pytest
import SimpleITK as sitk

from ProstateCADLib import pipeline
from ProstateCADLib.cli.main import main
from ProstateCADLib.models.model import shipped_model
from ProstateCADLib.prediction.detectors import Detector
from ProstateCADLib.prediction.training import recipe
from ProstateCADLib.review import edits
from ProstateCADLib.review.reader_study import worklist
from ProstateCADLib.review.reader_study.folder import StudyFolder
from ProstateCADLib.review.reader_study.reading import Reading
from ProstateCADLib.segmentation import zones
from ProstateCADLib.segmentation.atlas import cohort as atlases
from ProstateCADLib.service.node.config import read_config
from Testing.docs import inputs
from Testing.docs.pages import PAGES, blocks
from Testing.docs.reference import parser
from Testing.host import examination
from Testing.resources import ROOT

ONLY_PARSED = {
    r"prostatecad (serve|fetch) ": "needs a PACS",
    r"prostatecad batch .* --scheduler": "needs a cluster",
    r"prostatecad features .* --engine pyradiomics": "needs pyradiomics' own environment",
    r"prostatecad pathology calibrate": "needs control slides",
    r"prostatecad train (PICAI|LESION_COHORT|GLAND_COHORT) ": "needs the public data",
    r"prostatecad train .* --method (zones|onnx)": "needs PyTorch, or the user's network",
}
"""Checked by the real parser, and not run."""
NOT_RUN = {
    r"pip install ": "its extras must exist",
    r"(pytest|ruff|mypy|lint-imports|\.ci/run|Testing/peers/install)\b": "the checks; their paths must exist",
    r"python -m Testing\.": "benchmarks and generators, which must exist",
    r"python Catalog/set_address\.py": "test_catalog.py runs it on a copy",
    r"(cd|dask|python3\.11|radiomics/bin/pip) ": "not ours",
}
_SLICER = "Slicer --no-splash --no-main-window --python-script "


def _matches(patterns, line):
    return [pattern for pattern in patterns if re.match(pattern, line)]


def _lines(block):
    return [re.sub(r"^uv run (--no-dev )?", "", shlex.join(words)) for words in block.commands()]


def _uses_slicer(page):
    return any(re.search(r"^Slicer |from ProstateCAD(?!Lib)", block.text, re.MULTILINE) for block in blocks(page))


class InThisProcess:
    """For a batch's workers."""

    def __init__(self, *_arguments):
        self.places, self.close = (lambda: 1), (lambda: None)

    def submit(self, task):
        outcome = Future()
        outcome.set_result(task.run())
        return outcome


def remember(patch, owner, name, key):
    """The function runs once for each `key(*arguments)`, in which an image counts by its content."""
    function, results = getattr(owner, name), {}

    def remembered(*arguments, **options):
        parts = key(*arguments, **options)
        known = tuple((sitk.Hash(one), one.GetOrigin()) if isinstance(one, sitk.Image) else one for one in parts)
        if known not in results:
            results[known] = function(*arguments, **options)
        return results[known]

    patch.setattr(owner, name, remembered)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """The folder of inputs. Slow steps are shared between the pages, and only a detector's training is stood in for."""
    folder = tmp_path_factory.mktemp("inputs")

    def smaller_slides(target, *_arguments, **_options):
        shutil.copytree(inputs.made(folder / "sim"), target, dirs_exist_ok=True)

    with pytest.MonkeyPatch.context() as patch:
        remember(patch, zones, "outline", lambda image, model, _: (image, model.label))
        remember(patch, atlases, "atlas_of", lambda t2w, labels, _: (t2w, labels))
        remember(patch, pipeline, "align_inputs", lambda _, maps, outline, *a, **k: (maps.adc, outline.labels))
        remember(patch, Detector, "detect", lambda detector, images, *_: (detector.model.label, id(images)))
        patch.setattr("ProstateCADLib.study.phantom.make_phantom", examination.phantom)
        patch.setattr("ProstateCADLib.pathology.simulation.cohort.write_cohort", smaller_slides)
        patch.setattr("ProstateCADLib.service.batch.run.LocalPool", InThisProcess)
        trained = create_autospec(recipe.train_detector, return_value=shipped_model("detector"))
        patch.setattr(recipe, "train_detector", trained)
        yield folder


def supply(text, shared):
    """Put the inputs that an example names in the working folder, but for those that it writes."""
    for name in re.findall(r"[\w.-]+", re.sub(r"-o \S+|#.*", "", text)):
        if name in inputs.MAKERS and not Path(name).exists():
            source = inputs.made(shared / name)
            (shutil.copytree if source.is_dir() else shutil.copy)(source, name)


def fill_scene(request):
    """The nodes and names that the module pages take for granted."""
    from Testing.host.fixtures import loaded_modules

    loaded_modules()
    scene, _ = map(request.getfixturevalue, ("scene", "quick_jobs"))
    import slicer

    from ProstateCADLib.logic import segments, sequences
    from ProstateCADLib.logic.conversion import add_volume
    from ProstateCADLib.maps.diffusion import diffusion_maps
    from ProstateCADLib.study.phantom import phantom_zones
    from ProstateCADLib.study.study import Dce
    from Testing.host.examination import dce_phases, dicom_folder, phantom

    study, maps = phantom(), diffusion_maps(phantom())
    images = {"t2": study.t2w, "old t2": study.t2w, "adc": maps.adc, "b1400": maps.high_b}
    images |= {f"b{b:g}": image for b, image in study.dwi.items()}

    def add(name):
        if name in images:
            return add_volume(images[name], name)
        if name == "dyn":
            kinds = ("Sequence", "SequenceBrowser", "ScalarVolume")
            parts = [scene.AddNewNodeByClass(f"vtkMRML{kind}Node", name) for kind in kinds]
            sequences.write_dce(Dce(tuple(dce_phases()), None, 4, 12), *parts)
            return parts[2]
        assert name in ("zones", "old zones")
        node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode", name)
        segments.add_zones(node, phantom_zones(study.t2w))
        return node

    names = {"getNode": lambda name: scene.GetFirstNodeByName(name) or add(name)}
    if request.node.callspec.id == "module-review.md":
        request.getfixturevalue("analysed")
    if request.node.callspec.id == "module-prostatecad.md":
        database = type(slicer.dicomDatabase)()
        request.getfixturevalue("monkeypatch").setattr(slicer, "dicomDatabase", database)
        database._import(dicom_folder())
        names["study_uid"] = database.studiesForPatient(database.patients()[0])[0]
    return names


def read_every_case(folder, monkeypatch):
    """Readers who score what the model shows them, and come back after the washout."""
    days = itertools.count(0, 40)
    monkeypatch.setattr(worklist, "now", lambda: datetime.now(UTC) + timedelta(next(days)))
    study, scores = StudyFolder.open(folder), itertools.cycle((5, 2, 4, 3, 3))
    for reader in ("R1", "R2", "R3"):
        for _ in worklist.worklist(study, reader):
            with Reading(study, reader) as reading:
                for finding in reading.read.review.findings:
                    reading.save(edits.score(reading.read.review, finding.number, dwi=next(scores)))
                reading.submit()


def run_in_slicer(script, arguments, monkeypatch):
    import slicer

    path = ROOT / script if script.startswith("Resources") else Path(script)
    monkeypatch.setattr(sys, "argv", [str(path), *arguments])
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setattr(slicer.app, "_exit_status", None)
    runpy.run_path(str(path), run_name="__main__")
    assert slicer.app._exit_status == 0


def check_without_running(line):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    words = shlex.split(line)
    if words[0] == "pip":
        assert words[2] in (".", *(f".[{extra}]" for extra in project["optional-dependencies"]))
    if words[:2] == ["python", "-m"]:
        assert importlib.util.find_spec(words[2])
    assert all((ROOT / word).exists() for word in words if word.startswith(("Testing/", "Catalog/", ".ci/")))


def run_line(line, shared, monkeypatch):
    words = shlex.split(line)
    if _matches(NOT_RUN, line):
        return check_without_running(line)
    if _matches(ONLY_PARSED, line):
        return parser().parse_args(words[1:])
    supply(line, shared)
    if line.startswith(_SLICER):
        return run_in_slicer(words[4], words[5:], monkeypatch)
    assert words[0] == "prostatecad", f"Say in this test how to check: {line}"
    assert main(words[1:]) == 0, line
    output = words[words.index("-o") + 1] if "-o" in words else "."
    assert Path(output).exists(), line
    return read_every_case(output, monkeypatch) if words[1:3] == ["reader-study", "create"] else None


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_examples_run(page, shared, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    samples = np.arange(100)
    table = np.random.default_rng(0).normal(size=(100, 20)) + samples[:, None] % 2
    names = {"table": table, "cancer": samples % 2, "patients": samples // 4}
    names |= fill_scene(request) if _uses_slicer(page) else {}
    for block in blocks(page):
        if block.file_name:
            Path(block.file_name).write_text(block.text, encoding="utf-8")
            supply(block.text, shared)
    for block in blocks(page):
        assert block.language in ("sh", "python", "toml", "csv", "text")
        if block.language == "sh":
            for line in _lines(block):
                run_line(line, shared, monkeypatch)
        elif block.language == "python" and not block.file_name:
            supply(" ".join(re.findall(r'"(.*?)"', block.text)), shared)
            exec(compile(block.text, page.name, "exec"), names)
        elif block.language == "toml":
            read_config(block.file_name)


def test_every_exception_is_still_needed():
    lines = [line for page in PAGES for block in blocks(page) if block.language == "sh" for line in _lines(block)]
    patterns = {*ONLY_PARSED, *NOT_RUN}
    assert {pattern for line in lines for pattern in _matches(patterns, line)} == patterns
