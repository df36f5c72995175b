"""The folder `maps-1` is never made again: every later release must open it."""

from pathlib import Path

import numpy as np
import pytest

from ProstateCADLib.features.files import read_maps
from ProstateCADLib.grids import to_array


def test_maps_of_format_1_open_with_their_failed_fits():
    """They were fitted to echoes with a T2 of 80 ms, in which the first column has no signal."""
    t2_ms = to_array(read_maps(Path(__file__).with_name("maps-1"), ["t2"])["t2"])
    assert np.isnan(t2_ms[..., 0]).all()
    assert t2_ms[..., 1:] == pytest.approx(80, rel=1e-3)
