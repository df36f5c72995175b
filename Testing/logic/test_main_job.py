"""The whole job with the shipped models, as the console runs it."""

import math

import numpy as np
import pytest
import SimpleITK as sitk
import slicer

from ProstateCADLib.errors import InputError
from ProstateCADLib.study.phantom import LESION_CENTRE_LPS_MM
from Testing.host.analyses import tilted_image
from Testing.host.scene import load_phantom, put_under


@pytest.fixture
def logic(scene, module):
    return module.script.ProstateCADLogic()


def test_volumes_under_a_transform_give_the_lesion_where_it_is_shown(logic, scene):
    t2w, dwi = load_phantom()
    move = put_under([t2w, *dwi.values()])

    results = logic.analyze(t2w=t2w, dwi=dwi)

    expected = move(np.multiply(LESION_CENTRE_LPS_MM, (-1, -1, 1)))
    assert math.dist(results.boxes[1].GetCenterWorld(), expected) < 3
    assert math.dist(results.segmentation.GetSegmentCenterRAS("lesion1"), expected) < 3
    assert results.summary.lesions[0].sector.startswith("left")


def test_a_real_study_gives_the_same_result_blocking_and_as_a_job(logic, data, temporary_folder):
    study = data / "studies" / "ProstateX-0002.zip"
    blocking = logic.analyze(study, psa_ng_ml=7)
    probability = slicer.util.arrayFromVolume(blocking.probability).copy()
    assert math.dist(blocking.boxes[1].GetCenterWorld(), (21.9, -42.2, -28.0)) < 8  # the biopsied lesion, in RAS

    job = logic.start(study, psa_ng_ml=7).result()
    assert np.allclose(slicer.util.arrayFromVolume(job.probability), probability, atol=0.02)
    assert job.summary.psa_density_ng_ml_ml == pytest.approx(7 / blocking.summary.gland_volume_ml, rel=0.01)
    assert not list(temporary_folder.iterdir())


def test_a_study_without_diffusion_is_refused(logic, tmp_path):
    sitk.WriteImage(tilted_image(), tmp_path / "t2w.nrrd")
    with pytest.raises(InputError, match="diffusion"):
        logic.start(tmp_path).result()
    assert logic.results() is None
