"""The main job on PROSTATEx, against PI-CAI's labels."""

import json
import zipfile

import numpy as np
import pytest
import SimpleITK as sitk

from ProstateCADLib.cli.main import main
from ProstateCADLib.evaluation.overlap import dice
from ProstateCADLib.grids import resample_labels, to_array
from ProstateCADLib.pipeline import analyze
from ProstateCADLib.prediction.training.cache import Cache
from ProstateCADLib.prediction.training.fitting import fit
from ProstateCADLib.prediction.training.learners import learner_for
from ProstateCADLib.prediction.training.preparation import prepare
from ProstateCADLib.progress import silent
from ProstateCADLib.study.cohort import read_cohort

LABELLED = [f"ProstateX-{number}" for number in ("0000", "0001", "0002", "0004", "0007")]
CANCER_OF_0002_LPS_MM = (-21.9, 42.2, -28.0)


@pytest.fixture(scope="module")
def results(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    for name in [*LABELLED, "ProstateX-0218"]:
        assert main(["analyze", str(data / "studies" / f"{name}.zip"), "-o", str(folder / name)]) == 0
    return folder


def test_the_glands_match_their_labels(data, results):
    scores = []
    for name in LABELLED:
        drawn = sitk.ReadImage(data / "studies" / "labels" / name / "gland.nii.gz")
        found = resample_labels(sitk.ReadImage(results / name / "zones.nii.gz"), drawn)
        scores.append(dice(to_array(found) > 0, to_array(drawn) > 0))
    assert np.mean(scores) >= 0.88 and min(scores) >= 0.80


def test_the_first_lesion_of_0002_is_its_cancer(results):
    first = json.loads((results / "ProstateX-0002" / "result.json").read_text())["lesions"][0]
    assert np.linalg.norm(np.subtract(first["centre_lps_mm"], CANCER_OF_0002_LPS_MM)) < 8
    assert first["zone"] == "PZ" and first["sector"].startswith("right")


def test_so_it_is_for_a_detector_that_never_saw_that_patient(data, results, tmp_path):
    cases = [case for case in read_cohort(data / "lesions") if case.name != "ProstateX-0002" and not case.disputed]
    learner = learner_for("ensemble")
    fit(learner, prepare(cases, learner, Cache(tmp_path / "cache"), silent).examples, 0).save(tmp_path / "model")
    zones = results / "ProstateX-0002" / "zones.nii.gz"
    first = analyze(data / "studies" / "ProstateX-0002.zip", zones=zones, model=tmp_path / "model").summary.lesions[0]
    assert len(cases) == 17
    assert np.linalg.norm(np.subtract(first.centre_lps_mm, CANCER_OF_0002_LPS_MM)) < 8


def test_a_tight_crop_is_analysed_with_a_warning(data):
    summary = analyze(data / "lesions" / "ProstateX-0040").summary
    assert summary.lesions and any("edge of the T2W" in warning for warning in summary.quality)


def test_two_patients_in_one_folder_are_refused(data, tmp_path, command):
    for name in ("ProstateX-0002", "ProstateX-0004"):
        with zipfile.ZipFile(data / "studies" / f"{name}.zip") as archive:
            archive.extractall(tmp_path / "both" / name[-1])
    status, _, error = command("analyze", tmp_path / "both", "-o", tmp_path / "out")
    assert (status, error.count("\n")) == (2, 1) and "patients" in error and "ProstateX" not in error
    assert not (tmp_path / "out").exists()


def test_the_scanners_high_b_image_is_used_and_listed_only_when_named(data, results):
    study, zones = data / "studies" / "ProstateX-0002.zip", results / "ProstateX-0002" / "zones.nii.gz"
    usual, named = (analyze(study, zones=zones, overrides=overrides) for overrides in ({}, {"hbv": "8"}))
    assert "hbv" not in usual.summary.choices and named.summary.choices["hbv"].label.startswith("series 8")
    assert not np.allclose(to_array(usual.high_b), to_array(named.high_b))
