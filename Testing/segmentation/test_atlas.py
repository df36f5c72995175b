import json
import shutil

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from ProstateCADLib.errors import Cancelled, InputError
from ProstateCADLib.evaluation.overlap import dice
from ProstateCADLib.grids import image_like, resample, resample_labels, to_array
from ProstateCADLib.segmentation.atlas import ATLAS_METHODS
from ProstateCADLib.segmentation.atlas.cohort import prepare_atlases, read_atlases, read_t2w
from ProstateCADLib.segmentation.atlas.registered import outlines
from ProstateCADLib.segmentation.zones import segment_zones
from ProstateCADLib.study.cohort import read_cohort
from ProstateCADLib.study.masks import read_zones
from ProstateCADLib.study.phantom import GLAND_CENTRE_LPS_MM, phantom_zones
from ProstateCADLib.study.reader import read_study
from Testing.images import volume


def other_man(phantom, seed):
    """The phantom's T2W and zones, stretched and bent."""
    random = np.random.default_rng(seed)
    grid = sitk.Shrink(phantom.t2w, (2, 2, 1))
    stretch = sitk.AffineTransform(np.diag(random.uniform(0.85, 1.15, 3)).ravel(), (0, 0, 0), GLAND_CENTRE_LPS_MM)
    bend = sitk.BSplineTransformInitializer(grid, (4, 4, 2))
    bend.SetParameters(random.normal(0, 6, bend.GetNumberOfParameters()))
    both = sitk.CompositeTransform([stretch, bend])
    t2w = sitk.Resample(phantom.t2w, grid, both, useNearestNeighborExtrapolator=True)
    return t2w, resample_labels(phantom_zones(phantom.t2w), grid, both)


@pytest.fixture(scope="module")
def cohort(phantom, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    for seed, name in enumerate("abc"):
        (folder / name).mkdir()
        for image, file in zip(other_man(phantom, seed), ("t2w.nii", "zones.nii"), strict=True):
            sitk.WriteImage(image, folder / name / file)
    return folder


@pytest.fixture(scope="module")
def atlases(cohort):
    return read_atlases(cohort)


@pytest.fixture
def own_cohort(cohort, tmp_path):
    return shutil.copytree(cohort, tmp_path / "cohort")


@pytest.fixture(scope="module")
def real_atlases(data):
    names = {f"isbi-{number}" for number in (35, 39, 43, 45, 49, 53)}
    return prepare_atlases([case for case in read_cohort(data / "gland") if case.name in names], data, lambda *_: None)


def zone_dice(found, truth):
    return [dice(np.isin(to_array(found), zone), np.isin(to_array(truth), zone)) for zone in ((1, 2), 1, 2)]


def test_every_method_finds_both_zones_without_the_network(phantom, atlases, monkeypatch):
    monkeypatch.setattr("onnxruntime.InferenceSession", None)
    monkeypatch.setattr("ProstateCADLib.segmentation.zones.outline", None)
    for method in ATLAS_METHODS:
        zones = segment_zones(phantom.t2w, method=method, atlas=atlases)
        assert np.greater(zone_dice(zones.labels, phantom_zones(phantom.t2w)), (0.94, 0.85, 0.9)).all()
        assert zones.source == f"{method} with 3 atlases" and not zones.warnings


@pytest.mark.parametrize(("order", "slice_mm"), [("RAI", 5), ("PSR", 1)])
def test_axis_order_tilt_slices_padding_and_bias_do_no_harm(order, slice_mm, phantom, atlases):
    grid = volume(np.zeros((100 // slice_mm, 130, 170)), (0.9, 1.1, slice_mm), (-90, -30, -75), tilt_deg=10)
    ramp = np.exp(np.linspace(-1.5, 1.5, 130, dtype=np.float32))[:, None]
    t2w = sitk.DICOMOrient(image_like(to_array(resample(phantom.t2w, grid)) * ramp, grid), order)
    assert zone_dice(segment_zones(t2w, atlas=atlases).labels, phantom_zones(t2w))[0] > 0.9


def test_a_real_scan_is_outlined_like_the_experts(data, real_atlases):
    case = next(case for case in read_cohort(data / "gland") if case.name == "isbi-57")
    t2w = read_t2w(case)
    for labels in outlines(t2w, real_atlases, list(ATLAS_METHODS))[0].values():
        assert np.greater(zone_dice(labels, read_zones(case.label_file("zones"), t2w)), (0.85, 0.5, 0.8)).all()


@pytest.mark.parametrize("blur", [0, 2, 3, 4, 10, None])
def test_noise_and_blank_volumes_are_errors(blur, atlases, real_atlases):
    noise = np.random.default_rng(5).rayleigh(size=(22, 140, 140))
    voxels = noise * 0 if blur is None else ndimage.gaussian_filter(noise, (blur / 3, blur, blur))
    for some in (atlases, real_atlases):
        with pytest.raises(InputError, match="No prostate"):
            segment_zones(volume(voxels), atlas=some)


def test_a_real_hip_and_buttock_are_errors(data, real_atlases):
    t2w = read_study(data / "studies" / "ProstateX-0007.zip", roles=("t2w",)).t2w
    for part in (t2w[:125], t2w[:, 260:]):
        with pytest.raises(InputError, match="No prostate"):
            segment_zones(part, atlas=real_atlases)


def test_a_real_scan_of_something_else_is_an_error(data, real_atlases, tmp_path):
    shutil.unpack_archive(data / "vendors" / "siemens-xa30-enhanced.zip", tmp_path)
    other_body_part = sitk.ReadImage(next(tmp_path.rglob("*8659.dcm")))
    with pytest.raises(InputError, match="No prostate"):
        segment_zones(other_body_part, atlas=real_atlases)


def test_progress_rises_and_can_cancel(phantom, cohort):
    fractions = []

    def watch(fraction, message):
        fractions.append(fraction)
        if fraction > 0.9:
            raise Cancelled

    with pytest.raises(Cancelled):
        segment_zones(phantom.t2w, atlas=cohort, progress=watch)
    assert fractions == sorted(fractions)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--method", "atlas-a"], "needs labelled scans"),
        (["--method", "staple"], "no method"),
        (["--method", "network", "--atlas", "cohort"], "uses no atlases"),
        (["--atlas", "cohort", "--model", "model"], "uses no network"),
    ],
)
def test_options_that_contradict_each_other_are_refused(arguments, cause, tmp_path, command):
    status, _, error = command("segment", tmp_path, "-o", tmp_path / "zones.nii.gz", *arguments)
    assert status == 2 and cause in error


def test_atlases_of_the_gland_alone_give_the_gland_and_a_study_is_not_its_own_atlas(own_cohort, tmp_path, command):
    for file in own_cohort.glob("*/zones.nii"):
        file.rename(file.with_name("gland.nii"))
    output = tmp_path / "gland.nii.gz"
    arguments = "segment", own_cohort / "a", "-o", output, "--method", "atlas-b", "--atlas", own_cohort
    status, _, error = command(*arguments, "--sectors", tmp_path / "sectors.seg.nrrd")
    assert status == 2 and "Sectors need the zones" in error and not output.exists()
    result = json.loads(command(*arguments, "--json")[1])
    assert result["source"] == "atlas-b with 2 atlases" and result["peripheral_volume_ml"] is None
    assert "whole gland" in result["quality"][0]
    found, truth = (to_array(sitk.ReadImage(file)) for file in (output, own_cohort / "a" / "gland.nii"))
    assert dice(found == 1, truth > 0) > 0.9


def test_a_faulty_atlas_is_named(own_cohort):
    file = own_cohort / "a" / "zones.nii"
    sitk.WriteImage(sitk.ReadImage(file) * 0, file)
    with pytest.raises(InputError, match=r"zones\.nii does not outline a prostate"):
        read_atlases(own_cohort)
    file.unlink()
    with pytest.raises(InputError, match="a has no zones or gland label"):
        read_atlases(own_cohort)


def test_held_out_cases_are_no_atlases(own_cohort):
    (own_cohort / "cases.csv").write_text("case,split\na,train\nb,test\nc,test\n")
    with pytest.raises(InputError, match="can serve as atlases is 1"):
        read_atlases(own_cohort)


def test_the_experiment_keeps_patients_and_sites_apart_and_counts_failures(own_cohort, tmp_path, command):
    for name in ("a2", "noise", "elsewhere"):
        shutil.copytree(own_cohort / "a", own_cohort / name)
    for file in (own_cohort / "a2").iterdir():  # the same man, 10% longer
        image = sitk.ReadImage(file)
        image.SetSpacing(np.multiply(image.GetSpacing(), (1, 1, 1.1)))
        sitk.WriteImage(image, file)
    t2w = sitk.ReadImage(own_cohort / "a" / "t2w.nii")
    noise = np.random.default_rng(0).rayleigh(size=t2w.GetSize()[::-1])
    sitk.WriteImage(image_like(noise, t2w), own_cohort / "noise" / "t2w.nii")
    rows = ["Case;Patient;Site;split", "A;p;x;", "a2;P;X;", "b;;x;", "c;;x;", "noise;;x;test", "elsewhere;;y;"]
    (own_cohort / "cases.csv").write_text("\n".join(rows))
    methods = "--method", "atlas-a", "--method", "atlas-c"
    status, printed, _ = command("evaluate", "atlas", own_cohort, "--within", "site", "--json", *methods)
    result = json.loads(printed)
    assert status == 0 and {fold["case"]: fold["atlases"] for fold in result["folds"]} == {
        "a": "b; c",
        "a2": "b; c",
        "b": "a; a2; c",
        "c": "a; a2; b",
        "noise": "a; a2; b; c",
    }
    assert "elsewhere" in result["notes"][0] and "no outline of noise" in result["notes"][1]
    assert all(0.9 * 4 / 5 < value < 4 / 5 for value in result["gland_dice"].values())
    cvs = [row["volume_cv"] for row in result["patients"] if row["structure"] == "gland"]
    drawn_cv = np.std([1, 1.1], ddof=1) / 1.05
    assert cvs[0] == pytest.approx(drawn_cv) and cvs[1:] == pytest.approx([drawn_cv] * 2, rel=0.5)
    assert result["paired_tests"][0]["pairs"] == 4


@pytest.mark.parametrize(("table", "cause"), [("", "no table"), ("case,site\na,x\nb,x\nc,y\n", "in its site")])
def test_an_experiment_without_groups_of_atlases_is_refused(table, cause, own_cohort, command):
    if table:
        (own_cohort / "cases.csv").write_text(table)
    status, _, error = command("evaluate", "atlas", own_cohort, "--within", "site")
    assert status == 2 and cause in error
