from collections import Counter

import numpy as np
import pytest
import SimpleITK as sitk

from ProstateCADLib.segmentation.surfaces import smooth_surface, write_stl, zone_surfaces
from Testing.images import ellipsoid, volume, zones_array


def enclosed_ml(surface):
    return np.linalg.det(surface.vertices_lps_mm[surface.triangles]).sum() / 6000


def is_closed(surface):
    edges = Counter(map(tuple, surface.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).tolist()))
    return all(edges[end, start] == count for (start, end), count in edges.items())


@pytest.mark.parametrize("order", ["LPS", "LPI", "PSR"])
def test_a_ball_in_thick_slices_comes_out_round_in_place_and_facing_outwards(order):
    ball = volume(ellipsoid((20, 20, 20)), origin=(100, -50, 7), tilt_deg=20)
    surface = smooth_surface(sitk.DICOMOrient(ball, order))
    radii_mm = np.linalg.norm(surface.vertices_lps_mm - ball.TransformIndexToPhysicalPoint((40, 40, 10)), axis=1)
    assert np.abs(radii_mm - 20).max() < 1 and radii_mm.std() < 0.25  # the slices' steps reach 1.5 mm
    assert enclosed_ml(surface) == pytest.approx(4 / 3 * np.pi * 8, rel=0.02)


def test_thin_zones_and_a_gland_cut_by_the_scan_stay_closed_and_keep_their_volume():
    labels = zones_array()[6:]
    surfaces = zone_surfaces(volume(labels))
    for name, mask in {"gland": labels > 0, "peripheral": labels == 1, "transition": labels == 2}.items():
        assert is_closed(surfaces[name])
        assert enclosed_ml(surfaces[name]) == pytest.approx(mask.sum() * 0.003, rel=0.03)


def test_vtk_reads_the_file_with_the_same_volume(tmp_path):
    import vtk

    write_stl(smooth_surface(volume(ellipsoid((20, 20, 20)))), tmp_path / "ball.stl")
    reader, mass = vtk.vtkSTLReader(), vtk.vtkMassProperties()
    reader.SetFileName(str(tmp_path / "ball.stl"))
    mass.SetInputConnection(reader.GetOutputPort())
    assert mass.GetVolume() == pytest.approx(4 / 3 * np.pi * 20**3, rel=0.02)
    assert mass.GetSurfaceArea() == pytest.approx(4 * np.pi * 20**2, rel=0.02)
