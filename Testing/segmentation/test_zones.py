import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from ProstateCADLib.errors import InputError
from ProstateCADLib.evaluation.overlap import dice
from ProstateCADLib.grids import image_like, to_array
from ProstateCADLib.models.card import Card
from ProstateCADLib.models.model import Model, shipped_model
from ProstateCADLib.pathology.simulation.sections import phantom_lesion
from ProstateCADLib.segmentation.plausibility import doubts_about
from ProstateCADLib.segmentation.zones import given_zones, segment_zones
from ProstateCADLib.study.phantom import phantom_zones
from ProstateCADLib.study.reader import read_study
from Testing.images import ellipsoid, volume, zones_array

OWN = {"own_slices_mm": [2, 5]}


def gland_dice(t2w):
    return dice(to_array(segment_zones(t2w).gland) > 0, to_array(phantom_zones(t2w)) > 0)


def test_a_tilted_scan_with_oblong_pixels_and_thick_slices_is_outlined_in_place(phantom):
    grid = volume(np.zeros((14, 120, 180)), (0.6, 0.9, 4.5), (-48, -20, -58), tilt_deg=15)
    assert gland_dice(sitk.Resample(phantom.t2w, grid)) > 0.88


@pytest.mark.parametrize(
    ("slice_mm", "stored", "seen_mm"),
    [(4.0, {}, 3.0), (4.0, OWN, 4.0), (2.0, OWN, 2.0), (5.0001, OWN, 5.0001), (1.0, OWN, 3.0), (6.0, OWN, 3.0)],
)
def test_a_model_is_given_the_slices_that_its_card_asks_for(monkeypatch, slice_mm, stored, seen_mm):
    depths = []

    def run(model, graph, values):
        depths.append(values.shape[2])
        return np.zeros((1, 3, *values.shape[2:])) + np.reshape([9, 0, 0], (3, 1, 1, 1))

    monkeypatch.setattr(Model, "run", run)
    model = Model(Card("mine", "zones", ["t2w"], {"spacing_mm": [0.8, 0.8, 3.0], **stored}), {})
    with pytest.raises(InputError, match="No prostate"):
        segment_zones(volume(np.zeros((24, 64, 64)), (1, 1, slice_mm)), model=model)
    assert depths == [round(24 * slice_mm / seen_mm)]


def test_a_dark_lesion_at_the_capsule_stays_in_the_gland(phantom):
    gland = to_array(segment_zones(phantom.t2w).gland)
    assert gland[to_array(phantom_lesion(phantom.t2w)) > 0].mean() > 0.8


def test_a_steep_bias_field_does_no_harm(phantom):
    ramp = np.exp(np.linspace(-1.5, 1.5, phantom.t2w.GetHeight(), dtype=np.float32))[:, None]
    assert gland_dice(image_like(to_array(phantom.t2w) * ramp, phantom.t2w)) > 0.88


@pytest.mark.parametrize("blur", [0, 0.7, 1.2, 2, 4, None])
def test_noise_and_blank_volumes_are_errors(blur):
    noise = np.random.default_rng(0).rayleigh(size=(20, 120, 120))
    voxels = noise * 0 if blur is None else ndimage.gaussian_filter(noise, (blur / 4, blur, blur))
    with pytest.raises(InputError, match="No prostate"):
        segment_zones(volume(voxels))


def test_a_real_hip_is_an_error(data):
    t2w = read_study(data / "studies" / "ProstateX-0002.zip", roles=("t2w",)).t2w
    with pytest.raises(InputError, match="No prostate"):
        segment_zones(t2w[:125])


def test_a_detector_is_refused_as_the_network(phantom):
    with pytest.raises(InputError, match="does not outline zones"):
        segment_zones(phantom.t2w, model=shipped_model("detector"))


def test_given_zones_have_the_volume_of_their_ellipsoid():
    zones = given_zones(sitk.DICOMOrient(volume(zones_array()), "RAI"), volume(zones_array() * 0.0))
    assert zones.gland_volume_ml == pytest.approx(4 / 3 * np.pi * 24 * 20 * 21 / 1000, rel=0.01)
    assert np.array_equal(to_array(zones.labels), zones_array()) and not zones.warnings


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (zones_array() * 3, "values"),
        (np.minimum(zones_array(), 1), "values"),
    ],
)
def test_given_zones_that_are_no_prostate_are_refused(labels, cause):
    with pytest.raises(InputError, match=cause):
        given_zones(volume(labels.astype(np.uint8)), volume(labels * 0.0))


def test_given_zones_of_another_place_are_refused():
    with pytest.raises(InputError, match="outside the T2W"):
        given_zones(volume(zones_array(), origin=(300, 0, 0)), volume(zones_array()))


@pytest.mark.parametrize(
    ("radii_mm", "cause", "fatal"),
    [((8, 8, 8), "holds 2 mL", True), ((14, 13, 13), "holds 10 mL", False), ((38, 38, 7), "as long as", True)],
)
def test_an_odd_outline_is_doubted_but_the_users_own_stands(radii_mm, cause, fatal):
    labels = volume(ellipsoid(radii_mm).astype(np.uint8) * 2)
    assert [doubt.fatal for doubt in doubts_about(labels)] == [fatal]
    assert cause in given_zones(labels, labels).warnings[0]


def test_the_command_needs_only_a_t2w(phantom, tmp_path, command):
    sitk.WriteImage(phantom.t2w, tmp_path / "t2w.nrrd")
    assert command("segment", tmp_path, "-o", tmp_path / "out" / "zones.nii.gz")[0] == 0
    found = to_array(sitk.ReadImage(tmp_path / "out" / "zones.nii.gz"))
    assert min(dice(found == zone, to_array(phantom_zones(phantom.t2w)) == zone) for zone in (1, 2)) > 0.8
