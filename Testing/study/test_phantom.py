import numpy as np
import pytest

from ProstateCADLib.study.phantom import GLAND_CENTRE_LPS_MM, LESION_CENTRE_LPS_MM


def adc_at(phantom, position):
    low, high = (phantom.dwi[b].EvaluateAtPhysicalPoint(tuple(position)) for b in (50, 800))
    return 1e6 * np.log(low / high) / 750


@pytest.mark.parametrize("axis", range(3))
def test_a_flip_along_any_axis_moves_the_lesion_onto_normal_tissue(phantom, axis):
    mirrored = np.array(LESION_CENTRE_LPS_MM)
    mirrored[axis] = 2 * GLAND_CENTRE_LPS_MM[axis] - mirrored[axis]
    assert adc_at(phantom, LESION_CENTRE_LPS_MM) == pytest.approx(700, rel=0.1)
    assert adc_at(phantom, mirrored) > 1100
