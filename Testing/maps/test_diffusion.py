import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

from ProstateCADLib.errors import InputError
from ProstateCADLib.grids import same_grid, to_array
from ProstateCADLib.maps.diffusion import diffusion_maps, fit_adc, normalise_adc
from ProstateCADLib.study.study import Study
from Testing.maps.images import image, row

ADC = np.array([700.0, 1500.0, 2200.0])


def signal(b):
    return 1000 * np.exp(-b * ADC * 1e-6)


def dwi(*b_values):
    return {b: image(signal(b)) for b in b_values}


@given(st.sets(st.sampled_from([0, 100, 200, 400, 600, 800, 1000, 1400, 2000]), min_size=2))
def test_any_b_values_give_the_adc_and_the_high_b_image(b_values):
    maps = diffusion_maps(Study(dwi=dwi(*sorted(b_values))))
    assert row(maps.adc) == pytest.approx(ADC, rel=1e-4)
    assert row(maps.high_b) == pytest.approx(signal(1400), rel=1e-4)


def test_b_values_above_1000_stay_out_of_the_fit():
    maps = diffusion_maps(Study(dwi=dwi(50, 800) | {2000: image(signal(2000) + 80)}))
    assert row(maps.adc) == pytest.approx(ADC, rel=1e-4)
    assert (maps.adc_source, maps.warnings) == ("fitted to b = 50, 800", ())


@pytest.mark.parametrize(("b_values", "words"), [((0, 50, 1400), "reads lower"), ((0, 300), "read higher")])
def test_a_fit_to_unusual_b_values_warns(b_values, words):
    assert words in diffusion_maps(Study(dwi=dwi(*b_values))).warnings[0]


def test_the_scanners_adc_comes_first():
    assert row(diffusion_maps(Study(adc=image(ADC + 50), dwi=dwi(50, 800))).adc) == pytest.approx(ADC + 50)


def test_a_missing_adc_does_not_come_out_bright():
    maps = diffusion_maps(Study(adc=image([700, 0, np.nan]), dwi={800: image([500, 500, 500])}))
    assert row(maps.adc).tolist() == [700, 0, 0]
    assert row(maps.high_b) == pytest.approx([500 * np.exp(-0.42), 0, 0])


def test_noise_gets_no_adc():
    random = np.random.default_rng(0)
    tissue = np.arange(2000) < 1000

    def noisy(b):
        return image(np.hypot(tissue * 300 * np.exp(-b * 1e-3) + random.normal(0, 6, 2000), random.normal(0, 6, 2000)))

    adc = row(fit_adc({b: noisy(b) for b in (50, 400, 800)}))
    assert adc[tissue].min() > 0
    assert adc[tissue].mean() == pytest.approx(1000, rel=0.01)
    assert (adc[~tissue] > 0).mean() < 0.05


def test_a_high_b_image_is_moved_when_its_b_value_is_known():
    maps = diffusion_maps(Study(adc=image(ADC), hbv=image(signal(2000)), hbv_b_value=2000))
    assert row(maps.high_b) == pytest.approx(signal(1400), rel=1e-5)


def test_a_high_b_image_of_unknown_b_value_is_placed_on_the_adcs_grid():
    adc = image(ADC)
    maps = diffusion_maps(Study(adc=adc, hbv=image([9, 1, 2, 3], origin=(-42.0, 10.0, 5.0))))
    assert same_grid(maps.high_b, adc)
    assert row(maps.high_b).tolist() == [1, 2, 3]
    assert maps.b_value is None
    assert "does not state its b-value" in maps.warnings[0]


@pytest.mark.parametrize(
    ("study", "words"),
    [
        (Study(), "no diffusion imaging"),
        (Study(adc=image(ADC)), "no diffusion-weighted image"),
        (Study(dwi=dwi(800)), "no ADC map, and only b = 800"),
        (Study(hbv=image(ADC)), "no ADC map, and only a high b-value image"),
        (Study(dwi=dwi(0, 50)), "only b = 0, 50"),
    ],
)
def test_too_little_diffusion_is_named(study, words):
    with pytest.raises(InputError, match=words):
        diffusion_maps(study)


def test_normalised_adc_is_a_ratio_to_the_benign_median():
    benign = sitk.Cast(image([0, 1, 1, 1, 1]), sitk.sitkUInt8)
    ratio, median = normalise_adc(image([700, 1300, 1400, 2000, 0]), benign)
    assert median == 1400
    assert row(ratio) == pytest.approx([0.5, 13 / 14, 1, 10 / 7, np.nan], nan_ok=True)
    with pytest.raises(InputError, match="no value inside"):
        normalise_adc(image([700, 0, 0, 0, 0]), benign)


def test_cancer_is_brighter_than_the_gland_on_a_real_crop(data):
    case = {path.name.split(".")[0]: sitk.ReadImage(path) for path in (data / "lesions/ProstateX-0002").iterdir()}
    high_b = to_array(diffusion_maps(Study(adc=case["adc"], dwi={800: case["dwi_b800"]})).high_b)
    assert np.median(high_b[to_array(case["lesions"]) > 0]) > 1.2 * np.median(high_b[to_array(case["gland"]) > 0])
