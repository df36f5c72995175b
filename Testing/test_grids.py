import numpy as np
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

from ProstateCADLib.grids import in_lps_order, positions_lps, resample_labels, to_array
from Testing.images import volume

ORDERS = st.sampled_from(["LPS", "RAS", "PLI", "SAR", "ILP"])


@given(tilt=st.floats(-40, 40), order=ORDERS, index=st.tuples(*[st.floats(0, 5)] * 3))
def test_positions_agree_with_simpleitk(tilt, order, index):
    image = sitk.DICOMOrient(volume(np.zeros((4, 5, 6)), (0.5, 0.8, 3), (-90, 14, 230), tilt), order)
    expected = image.TransformContinuousIndexToPhysicalPoint(index[::-1])
    assert np.allclose(positions_lps(image, np.array(index)), expected)


@given(tilt=st.floats(-40, 40), order=ORDERS)
def test_reordering_and_placing_back_loses_nothing(tilt, order):
    image = sitk.DICOMOrient(volume(np.arange(120, dtype=np.uint8).reshape(4, 5, 6), tilt_deg=tilt), order)
    assert np.array_equal(to_array(resample_labels(in_lps_order(image), image)), to_array(image))
