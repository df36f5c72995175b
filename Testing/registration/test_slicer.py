import numpy as np
import pytest
import SimpleITK as sitk

from ProstateCADLib.registration.align import register
from ProstateCADLib.registration.transforms import map_points, save_transform
from Testing.host.fixtures import scene  # noqa: F401
from Testing.registration.pairs import CENTRE, MOVED, distortion, gland, scan, t2w

TO_RAS = np.array([-1, -1, 1])


@pytest.mark.parametrize("method", ["affine", "bspline"])
def test_slicer_and_simpleitk_apply_a_saved_transform_alike(scene, tmp_path, method):  # noqa: F811
    result = register(t2w(), scan("diffusion", lambda points: MOVED(distortion()(points))), gland(), method=method)
    assert result.warning is None and result.transform.IsLinear() == (method == "affine")
    # These reach past the B-spline's grid, where the two libraries treat the border differently.
    points = CENTRE + np.random.default_rng(0).normal(0, 45, (400, 3))
    expected = map_points(result.transform, points.T).T
    for name in ("T.h5", "T.tfm"):
        save_transform(result.transform, tmp_path / name)
        node, storage = (scene.AddNewNodeByClass(f"vtkMRMLTransform{kind}Node") for kind in ("", "Storage"))
        storage.SetFileName(str(tmp_path / name))
        assert storage.ReadData(node)
        in_slicer = [node.GetTransformFromParent().TransformPoint(point) for point in points * TO_RAS]
        assert np.abs(in_slicer * TO_RAS - expected).max() < 1e-3
        assert np.abs(map_points(sitk.ReadTransform(str(tmp_path / name)), points.T).T - expected).max() < 1e-6
