import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from ProstateCADLib.errors import InputError
from ProstateCADLib.features.regions import region_features
from ProstateCADLib.features.settings import RadiomicsSettings
from Testing.features.samples import block, noise, volume

TEXTURE = ["glcm", "gldm", "glrlm", "glszm", "ngtdm", "firstorder_Entropy", "firstorder_Uniformity"]


def measure(voxels, inside, *features, **settings):
    (region,) = region_features(volume(voxels), volume(inside), RadiomicsSettings(features, **settings))
    return region


@given(st.integers(0, 999), st.sampled_from([1e-3, 1e-6, 0.37, 40]))
def test_default_texture_does_not_depend_on_the_unit(seed, factor):
    adc = noise(seed).clip(680, 1320)  # a range of 640 puts many voxels exactly on the edges of 32 bins
    expected = measure(adc, block(), *TEXTURE)
    rescaled = measure(adc * np.float32(factor), block(), *TEXTURE)
    assert rescaled.values == pytest.approx(expected.values, rel=1e-9)
    assert not rescaled.warnings


def test_default_bins_are_pyradiomics_bin_count_of_32():
    default, counted = measure(noise(), block()), measure(noise(), block(), bin_count=32)
    assert len(default.values) == 107
    assert default.values == counted.values


def test_a_region_of_one_grey_level_is_flagged():
    (warning,) = measure(noise() / 1000, block(), bin_width=25).warnings
    assert "Label 1 has one grey level" in warning


def test_each_label_is_a_region_placed_by_position():
    labels = block()
    labels[3] *= 4
    flipped = sitk.DICOMOrient(volume(labels)[2:, 1:, :], "RAI")
    rows = region_features(volume(noise()), flipped, RadiomicsSettings(["firstorder_Mean"]))
    assert {row.label: row.values["original_firstorder_Mean"] for row in rows} == pytest.approx(
        {label: noise()[labels == label].mean() for label in (1, 4)}
    )


def test_each_slice_is_measured_like_a_2d_image():
    image, mask = volume(noise()), volume(block())
    rows = region_features(image, mask, per_slice=True)
    assert [row.slice_index for row in rows] == [1, 2, 3]
    (alone,) = region_features(image[:, :, 2], mask[:, :, 2])
    by_thickness = {"original_firstorder_TotalEnergy": 3 * alone.values["original_firstorder_TotalEnergy"]}
    assert len(rows[1].values) == 93 + 9
    assert rows[1].values == pytest.approx(alone.values | by_thickness)
    assert rows[1].values["original_shape2D_PixelSurface"] == 8 * 10 * 0.25


def test_2d_shape_of_several_slices_is_named_as_missing():
    region = measure(noise(), block(), "shape2D", "firstorder_Mean", force_2d=True)
    assert list(region.values) == ["original_firstorder_Mean"]
    assert "within one slice" in region.warnings[0]


def test_voxels_without_a_value_are_left_out_of_intensities_but_not_of_shape():
    voxels = noise()
    voxels[1, 3] = np.nan
    region = measure(voxels, block(), log_sigmas_mm=[1.0])
    assert region.values["original_firstorder_Mean"] == pytest.approx(np.nanmean(voxels[block() > 0]))
    assert region.values["original_shape_VoxelVolume"] == block().sum() * 0.75
    assert np.isfinite(list(region.values.values())).all()
    assert "10 voxels without a value" in region.warnings[0]


def test_a_single_voxel_has_intensity_but_no_pairs():
    inside = np.zeros_like(block())
    inside[2, 5, 5] = 1
    values = measure(noise(), inside).values
    assert values["original_firstorder_Median"] == noise()[2, 5, 5]
    assert values["original_shape_MeshVolume"] == pytest.approx(0.75 / 6)  # an octahedron
    assert np.isnan(values["original_glcm_Contrast"])


@given(st.integers(0, 999))
def test_the_diameter_is_the_longest_of_all_distances_between_face_centres(seed):
    inside = np.pad(np.random.default_rng(seed).random((3, 7, 6)) < 0.4, 1)
    faces = [np.argwhere(np.diff(inside, axis=axis)) + np.eye(3)[axis] / 2 for axis in range(3)]
    found = measure(np.zeros(inside.shape), inside, "shape_Maximum3DDiameter").values
    assert list(found.values()) == pytest.approx([pdist(np.concatenate(faces) * (3, 0.5, 0.5)).max()])


def test_a_large_ball_has_its_diameter():
    ball = (np.square(np.indices((71, 71, 71)) - 35).sum(axis=0) <= 34**2).astype(np.uint8)
    (region,) = region_features(*[volume(ball, (1, 1, 1))] * 2, RadiomicsSettings(["shape_Maximum3DDiameter"]))
    assert region.values["original_shape_Maximum3DDiameter"] == pytest.approx(69, abs=0.05)


@pytest.mark.parametrize(
    ("inside", "settings", "message"),
    [
        (block() * 0, {}, "marks no voxel"),
        (noise() / 7, {}, "image first"),
        (noise().astype(np.int16), {}, "image first"),
        (block(), {"label": 2}, "no label 2. Choose from 1"),
        (block(), {"bin_width": 1e-9}, "more than 4096 grey levels"),
        (block(), {"bin_width": 0}, "positive number"),
        (block(), {"features": ["glcm_contrast"]}, "such as glcm_Contrast"),
        (block(), {"features": ["wavelet-LLH_glcm_Id"]}, "not a feature"),
        (block(), {"features": "glcm"}, "must be a list"),
        (block(), {"log_sigmas_mm": [50]}, "too small"),
        (block(), {"resegment_range": [5000]}, "no voxel left"),
        (block(), {"min_region_voxels": 241}, "240 voxels"),
        (block(), {"resampled_spacing_mm": [1e-3] * 3}, "coarser spacing"),
    ],
)
def test_bad_requests_are_refused(inside, settings, message):
    with pytest.raises(InputError, match=message):
        region_features(volume(noise()), volume(inside), RadiomicsSettings(**settings))
