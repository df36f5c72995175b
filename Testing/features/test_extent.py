import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ProstateCADLib.features.extent import longest_diameter_mm
from Testing.images import ellipsoid


@given(across=st.floats(4, 15), deep=st.floats(4, 15))
def test_an_ellipsoid_measures_its_longer_axis_within_the_slice(across, deep):
    spacing = (0.5, 0.8, 3.0)
    region = ellipsoid((across, deep, 25), (20, 20, 30), spacing=spacing)
    assert longest_diameter_mm(region, np.array(spacing[::-1])) == pytest.approx(2 * max(across, deep), abs=1.1)
