import shutil

import numpy as np
import pytest
import SimpleITK as sitk

from ProstateCADLib.grids import image_like
from ProstateCADLib.study.phantom import LESION_CENTRE_LPS_MM
from Testing.export.oblique import ball_on
from Testing.guarantees.watching import MARKERS, watch_command
from Testing.host.fixtures import module, scene  # noqa: F401
from Testing.study.scanners import T2W, Scanner, save


@pytest.fixture(scope="session")
def study(phantom, tmp_path_factory):
    """The phantom as DICOM, of a patient whose details are marker words, with its lesion's label."""
    folder, scanner = tmp_path_factory.mktemp("marked") / "study", Scanner(study=MARKERS)
    t2w, volumes = phantom.t2w[40:210, 40:210, :], [(phantom.dwi[b], {"b": b}) for b in (50, 800)]
    diffusion = scanner.series(6, "diffusion", volumes, **scanner._diffusion())
    save(folder, scanner.series(4, "t2_tse_tra", [(t2w, {})], **T2W), diffusion)
    lesion = ball_on(t2w, LESION_CENTRE_LPS_MM, 6) * np.uint8(3)
    sitk.WriteImage(image_like(lesion, t2w), folder / "lesions.nii.gz")
    return folder


@pytest.fixture(scope="session")
def zipped_study(study):
    return shutil.make_archive(study, "zip", study)


@pytest.fixture(scope="session")
def analysed(zipped_study, tmp_path_factory):
    """On one thread, into `out`."""
    run = watch_command(tmp_path_factory.mktemp("analysed") / "home", "analyze", zipped_study, "-o", "out", "--psa", 7)
    assert run.status == 0, run.log
    return run
