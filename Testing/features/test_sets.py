import numpy as np
import pytest
import SimpleITK as sitk

from ProstateCADLib.errors import InputError
from ProstateCADLib.features.ellmann import lesion_measurements
from ProstateCADLib.features.sets import (
    LENG_IMAGES,
    LENG_MAPS,
    context_features,
    leng_region_features,
    leng_voxel_features,
    patch_settings,
)
from ProstateCADLib.features.voxels import voxel_features
from ProstateCADLib.grids import resample, to_array
from Testing.features.samples import block, noise, volume


@pytest.fixture
def images():
    return {role: volume(noise(seed)) for seed, role in enumerate(dict.fromkeys(LENG_IMAGES + LENG_MAPS))}


def test_leng_has_563_features_a_voxel_and_588_a_region(images):
    maps = leng_voxel_features(images, volume(block()))
    assert maps.values.shape == (block().sum(), 563)
    assert np.isfinite(maps.values).all()
    assert to_array(maps.image("high_b_original_firstorder_Maximum"))[2, 6, 6] == noise(2)[2, 5:8, 5:8].max()
    assert [len(row.values) for row in leng_region_features(images, volume(block()))] == [588] * 3


def test_a_model_gets_its_own_features_in_its_own_order(images):
    every = leng_voxel_features(images, volume(block()))
    names = ("qmri_kep", "adc_log-sigma-1-0-mm-3D_glcm_Idm", "t2w_original_ngtdm_Busyness", "adc_original_glcm_Id")
    few = leng_voxel_features({role: images[role] for role in ("t2w", "adc", "kep")}, volume(block()), names=names)
    assert few.names == names
    np.testing.assert_array_equal(few.values, every.values[:, [every.names.index(name) for name in names]])


@pytest.mark.parametrize("name", ["qmri_ve", "original_glcm_Id", "t2w_glcm", "t2w_original_shape_Flatness"])
def test_a_name_that_is_not_lengs_is_refused(images, name):
    with pytest.raises(InputError, match="not one of Leng's"):
        leng_voxel_features(images, volume(block()), names=[name])


def test_a_missing_adc_is_not_taken_for_restriction(images):
    images["adc"][6, 6, 2] = 0
    maps = leng_voxel_features(images, volume(block()), names=["qmri_adc", "adc_original_firstorder_Minimum"])
    assert np.isnan(maps.values).sum(axis=0).tolist() == [1, 1]
    assert np.nanmin(maps.values) > 300


@pytest.mark.parametrize(("pixel_mm", "radius"), [(0.5, 4), (0.9, 2), (3, 1)])
def test_patches_keep_their_size_in_millimetres(pixel_mm, radius):
    image, mask = (volume(voxels, (pixel_mm, pixel_mm, 3)) for voxels in (noise(), noise() > 0))
    maps = voxel_features(image, mask, patch_settings(image))
    assert len(maps.names) == 20
    patch = noise()[2, 7 - radius : 8 + radius, 7 - radius : 8 + radius]
    assert to_array(maps.image("original_firstorder_StandardDeviation"))[2, 7, 7] == pytest.approx(patch.std())


def test_context_follows_the_patient_not_the_array():
    voxels = np.zeros((5, 14, 16), np.float32)
    voxels[..., 8:] = 100
    image, gland = volume(voxels), volume(block())
    maps = context_features(image, gland)
    assert to_array(maps.image("context_asymmetry"))[2, 7, 12] > 0 > to_array(maps.image("context_asymmetry"))[2, 7, 3]
    turned = context_features(sitk.DICOMOrient(image, "ASR"), gland)
    for name in maps.names:
        np.testing.assert_allclose(to_array(resample(turned.image(name), image)), to_array(maps.image(name)), atol=1e-4)


@pytest.fixture
def lesion():
    """An ellipse of 20 × 8 mm, turned by 30°, over a smaller one."""
    y, x = (np.indices((64, 64)) - 32) / 2
    along, across = x * np.sqrt(3) / 2 + y / 2, y * np.sqrt(3) / 2 - x / 2
    reach = np.hypot(along / 10, across / 4)
    return np.stack([reach < 0, reach < 1, reach < 0.5]).astype(np.uint8) * 3


def test_ellmanns_diameters_and_means(lesion):
    t2w, adc = volume(noise(shape=lesion.shape)), np.full(lesion.shape, 1500, np.float32)
    adc[1, 19:46, 19:46], adc[1, 32, 32] = 700, 0
    maps = {"adc": volume(adc), "wash_in": volume(adc * np.nan)}
    (found,) = lesion_measurements(t2w, volume(lesion), maps, gland=volume(lesion >= 0))
    assert (found.label, found.adc, found.wash_in_mmol_l_min, found.peak_mmol_l) == (3, 700, None, None)
    assert (found.long_diameter_mm, found.short_diameter_mm) == pytest.approx((20, 8), abs=0.6)
    assert found.prostate_volume_ml == pytest.approx(32 * 32 * 9 / 1000)
    (whole,) = lesion_measurements(sitk.DICOMOrient(t2w, "SRA"), volume(lesion), maps, whole_lesion=True)
    assert whole.adc == pytest.approx(adc[(lesion > 0) & (adc > 0)].mean())
    assert whole.long_diameter_mm == pytest.approx(found.long_diameter_mm)
