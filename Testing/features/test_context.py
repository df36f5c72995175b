import numpy as np
import pytest

from ProstateCADLib.features.context import GlandContext
from Testing.images import ellipsoid, volume

GLAND = ellipsoid((24, 20, 21))


def test_tissue_outside_the_gland_and_missing_values_do_not_leak_in():
    values = np.where(GLAND, 5.0, 900.0)
    values[10, 30:40, 30:40] = np.nan
    compared = GlandContext(volume(GLAND)).comparisons(values)
    assert np.allclose(compared["fine"][GLAND], 5) and np.allclose(compared["contrast"][GLAND], 0)


def test_asymmetry_of_a_left_right_ramp_is_twice_the_distance_from_the_midline():
    ramp = np.broadcast_to(np.arange(81.0), GLAND.shape)
    asymmetry = GlandContext(volume(GLAND)).comparisons(ramp)["asymmetry"]
    assert asymmetry[10, 40, [32, 40, 48]] == pytest.approx([-16, 0, 16], abs=0.2)


def test_position_runs_from_the_capsule_and_the_middle():
    position = GlandContext(volume(GLAND)).position()
    assert position["depth_mm"][10, 40, 40] == 8 and position["depth_mm"][10, 40, 62] == pytest.approx(3, abs=0.8)
    assert position["sideways"][10, 40, 28] == pytest.approx(12 / 24.5)
    assert position["backward"][10, 50, 40] == pytest.approx(10 / 20.5)
