import json

import numpy as np
import pytest
import SimpleITK as sitk

from ProstateCADLib.grids import same_grid, to_array
from Testing.registration.pairs import MOVED, gland, moved, shifted, t2w, true_error_mm


@pytest.fixture
def study(tmp_path, monkeypatch):
    """A folder of named volumes, with its mask in the working directory."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study").mkdir()
    sitk.WriteImage(t2w(), "study/t2w.nrrd")
    sitk.WriteImage(moved("diffusion"), "study/dwi_b50.nrrd")
    sitk.WriteImage(moved("diffusion") * 0.3, "study/dwi_b800.nrrd")
    sitk.WriteImage(gland(), "gland.nrrd")
    return tmp_path / "study"


@pytest.mark.parametrize("images", [("study/t2w.nrrd", "study/dwi_b50.nrrd"), ("study", "study")])
def test_the_transform_resamples_moving_onto_fixed(command, study, images):
    status, out, _ = command("register", *images, "-o", "T.h5", "--mask", "gland.nrrd", "--resampled", "moved.nii")
    transform = sitk.ReadTransform("T.h5")
    assert status == 0 and out.startswith("Moved 13.")
    assert true_error_mm(transform, MOVED) < 0.5
    expected = sitk.Resample(moved("diffusion"), t2w(), transform)
    assert np.allclose(to_array(sitk.ReadImage("moved.nii")), to_array(expected), atol=0.1)


def test_a_prior_in_other_coordinates(command, study):
    sitk.WriteImage(shifted(moved("t2w"), (0, 90, -200)), "prior.nrrd")
    assert command("register", "study/t2w.nrrd", "prior.nrrd", "--prior", "-o", "T.tfm")[0] == 0
    assert true_error_mm(sitk.ReadTransform("T.tfm"), lambda points: MOVED(points - [[0], [90], [-200]])) < 0.3


def test_a_rejection_is_told_and_writes_the_identity(command, study):
    sitk.WriteImage(shifted(t2w(), (0, 0, 500)), "far.nrrd")
    status, out, _ = command("register", "study/t2w.nrrd", "far.nrrd", "-o", "T.h5")
    assert status == 0 and "Warning: The registration of the image far.nrrd was rejected" in out
    assert true_error_mm(sitk.ReadTransform("T.h5")) == 0


def test_a_whole_study(command, study):
    status, out, _ = command("register", study, "-o", "aligned", "--mask", "gland.nrrd")
    assert status == 0 and out.startswith("dwi: moved 13.")
    assert same_grid(sitk.ReadImage("aligned/dwi_b800.nii.gz"), t2w())
    assert true_error_mm(sitk.ReadTransform("aligned/transforms/dwi_b800.h5"), MOVED) < 0.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("register study/t2w.nrrd absent.nii -o T.h5", "absent.nii"),
        ("register study study -o T.nii", ".h5"),
        ("register study study -o T.h5 --resampled moved.png", ".nii.gz"),
        ("register study study -o T.h5 --series dce", "no dce series"),
        ("register study study -o T.h5 --method best", "invalid choice"),
        ("register study study -o T.h5 --mask empty.nrrd", "empty.nrrd is empty"),
        ("register study study -o taken.h5", "already exists"),
        ("register study -o study --overwrite --mask gland.nrrd", "is the study itself"),
        ("register study -o T.h5", "MOVING is missing"),
        ("evaluate registration study study --mask gland.nrrd", "several studies"),
        ("evaluate registration study --scale 5", "give 0.05"),
    ],
)
def test_bad_input_gives_status_2_and_no_output(command, study, arguments, message):
    sitk.WriteImage(gland() * 0, "empty.nrrd")
    (study.parent / "taken.h5").write_text("mine")
    before = sorted(study.parent.iterdir())
    status, _, error = command(*arguments.split())
    assert status == 2 and message in error
    assert sorted(study.parent.iterdir()) == before


def evaluate(command, options):
    status, out, _ = command("evaluate", "registration", "study", "--mask", "gland.nrrd", "--json", *options.split())
    assert status == 0
    return json.loads(out)


def test_the_consistency_experiment(command, study):
    result = evaluate(command, "--trials 3 --shift 4 --rotation 5 -o out")
    assert [(row["series"], row["trials"]) for row in result["series"]] == [("diffusion", 3)]
    assert result["median_error_mm"] < 0.5 and result["mean_nmse_in_view"] < min(0.02, result["mean_nmse"])
    assert len((study.parent / "out" / "each_trial.csv").read_text().splitlines()) == 4


def test_the_experiment_exposes_a_method_that_does_nothing(command, study, monkeypatch):
    monkeypatch.setattr("ProstateCADLib.registration.guard.objection", lambda pair, matrix: "never")
    result = evaluate(command, "--trials 2 --rotation 0 --scale 0")
    assert result["rejected"] == 2
    for trial in result["each_trial"]:
        assert trial["error_mm"] == pytest.approx(trial["displacement_mm"]) == pytest.approx(trial["frobenius"])
        assert trial["nmse_in_view"] > 0.05


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["blank.nrrd"], "is blank"),
        (["study/dwi_b50.nrrd", "--series", "dce"], "one volume"),
        (["study/dwi_b50.nrrd", "--mask", "image.nrrd"], "looks like an image"),
    ],
)
def test_inputs_that_would_pass_unnoticed_are_refused(command, study, arguments, cause):
    sitk.WriteImage(t2w() * 0, "blank.nrrd")
    sitk.WriteImage(sitk.Cast(sitk.RescaleIntensity(t2w(), 0, 1000), sitk.sitkInt16), "image.nrrd")
    status, _, error = command("register", "study/t2w.nrrd", *arguments, "-o", "T.h5")
    assert status == 2 and cause in error
