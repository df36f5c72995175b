import numpy as np
import pytest
import SimpleITK as sitk

from ProstateCADLib.grids import to_array
from ProstateCADLib.segmentation.sectors import SECTOR_NAMES, sector_labels
from Testing.images import volume, zones_array


@pytest.mark.parametrize("order", ["LPS", "RAI", "PSR"])
@pytest.mark.parametrize(
    ("left_back_up_mm", "name"),
    [
        ((3, 14, -9), "left apex PZpm"),
        ((-15, 12, 0), "right mid PZpl"),
        ((21, -3, 0), "left mid PZa"),
        ((-3, -17, 0), "right mid AS"),
        ((8, -5, 0), "left mid TZa"),
        ((-6, 4, 0), "right mid TZp"),
        ((3, 8, 9), "left base CZ"),
    ],
)
def test_landmarks_lie_in_their_sectors(order, left_back_up_mm, name):
    sectors = sector_labels(sitk.DICOMOrient(volume(zones_array(), origin=(-40, -40, -30)), order))
    assert SECTOR_NAMES[sectors[sectors.TransformPhysicalPointToIndex(left_back_up_mm)]] == name


def test_the_38_sectors_of_pi_rads_fill_the_gland():
    sectors = to_array(sector_labels(volume(zones_array())))
    assert np.array_equal(sectors > 0, zones_array() > 0)
    assert len(SECTOR_NAMES) == 38 and set(np.unique(sectors)) == {0, *SECTOR_NAMES}
