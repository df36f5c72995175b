import numpy as np
import pytest

from ProstateCADLib.errors import InputError
from ProstateCADLib.prediction.inputs import AlignedImages
from ProstateCADLib.quality.coverage import check_diffusion, check_resolution, check_view
from Testing.images import ellipsoid, volume, zones_array

NOISE = np.random.default_rng(0).random(zones_array().shape)


def view(centre_mm, radii_mm=(24, 20, 21), t2w=NOISE):
    return check_view(volume(t2w), volume(ellipsoid(radii_mm, centre_mm)))


def diffusion(adc):
    image = volume(np.broadcast_to(adc, NOISE.shape).astype(float))
    return check_diffusion(AlignedImages(image, volume(zones_array()), image, image))


def test_a_centred_gland_with_usual_diffusion_gives_no_warning():
    assert view((40, 40, 30)) == () and diffusion(1400) == ()


@pytest.mark.parametrize(("centre_mm", "edge"), [((40, 40, 15), "apex"), ((59, 40, 30), "left side")])
def test_the_edge_that_is_touched_is_named(centre_mm, edge):
    assert f"({edge})" in view(centre_mm)[0]


def test_blank_slices_are_outside_the_scan():
    assert "(base)" in view((40, 40, 30), t2w=NOISE * (np.arange(21) < 16)[:, None, None])[0]


def test_a_gland_far_from_the_middle_is_reported():
    assert view((40, 62, 30), (14, 14, 14)) == ("The gland lies 22 mm from the middle of the T2W. Check its outline.",)


def test_half_a_gland_is_refused():
    with pytest.raises(InputError, match="misses its base"):
        view((40, 40, 60))


def test_a_sagittal_stack_is_refused():
    with pytest.raises(InputError, match="not axial"):
        check_resolution(volume(NOISE, (3.6, 0.6, 0.6)))


def test_partial_or_unusual_diffusion_is_reported():
    # The cap beyond 7.5 mm of a 21 mm radius holds h²(3 - h)/4 = 24% of an ellipsoid, with h = 13.5/21.
    assert "no signal in 24%" in diffusion(1400 * (np.arange(21) < 13)[:, None, None])[0]
    assert "median ADC in the gland is 2400" in diffusion(2400)[0]


@pytest.mark.parametrize(("adc", "cause"), [(1400 * (np.arange(21) < 9)[:, None, None], "no signal"), (140, "ADC map")])
def test_diffusion_that_cannot_show_a_lesion_is_refused(adc, cause):
    with pytest.raises(InputError, match=cause):
        diffusion(adc)
