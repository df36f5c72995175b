"""The inputs that several benchmarks share. They are made once a run.

Imports stay inside the functions, since some benchmarks time them.
"""

import functools
import pickle
import shutil
import tempfile
from pathlib import Path

from Testing.resources import DATA

SMALL, LARGE, WITH_DCE = "ProstateX-0002", "ten times the voxels", "ProstateX-0000 with DCE"
SIZES = (SMALL, LARGE)
REAL = tuple(f"ProstateX-{number}" for number in ("0000", "0001", "0002", "0004", "0007", "0218"))
scratch = None
"""The run's folder."""


def new_folder():
    return Path(tempfile.mkdtemp(dir=scratch))


def output(name="out"):
    """The options of a command that may run several times."""
    return "-o", new_folder() / name, "--overwrite"


def as_files(**images):
    """NIfTI files by name, in a folder of their own."""
    import SimpleITK as sitk

    folder = new_folder()
    for name, image in images.items():
        sitk.WriteImage(image, folder / f"{name}.nii.gz")
    return {name: folder / f"{name}.nii.gz" for name in images}


def once_a_run(make):
    """Remembers what `make(name)` gives, across the benchmarks' processes."""

    @functools.wraps(make)
    def remembered(name):
        if not (path := scratch / f"{make.__name__} {name}.pickle").exists():
            path.write_bytes(pickle.dumps(make(name)))
        return pickle.loads(path.read_bytes())

    return remembered


@once_a_run
def study_path(name):
    if name == LARGE:
        return _enlarged_zip()
    if name == WITH_DCE:
        folder = new_folder()
        for path in DATA.glob("studies/ProstateX-0000*.zip"):
            shutil.copy(path, folder)
        return folder
    return DATA / "studies" / f"{name}.zip"


def study(name):
    from ProstateCADLib.study.reader import read_study

    return read_study(study_path(name))


@once_a_run
def analysis(name):
    from ProstateCADLib.pipeline import analyze

    return analyze(study_path(name))


def _enlarged(image):
    """Twelve times the voxels, less a sixth at the edges."""
    import SimpleITK as sitk

    x, y, _ = (size // 12 for size in image.GetSize())
    return sitk.Expand(image, (2, 2, 3))[x:-x, y:-y]


def _enlarged_zip():
    from Testing.study.scanners import T2W, Scanner, save

    unknown = ("PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID", "StudyTime", "ReferringPhysicianName")
    small, scanner, folder = study(SMALL), Scanner(study=dict.fromkeys(unknown, "")), new_folder()
    diffusion = [(_enlarged(image), {"b": int(b)}) for b, image in small.dwi.items()]
    save(
        folder / "study",
        scanner.series(4, "t2_tse_tra", [(_enlarged(small.t2w), {})], **T2W),
        scanner.series(6, "ep2d_diff", diffusion, **scanner._diffusion()),
        scanner.adc(_enlarged(small.adc)),
    )
    return Path(shutil.make_archive(folder / "large", "zip", folder / "study"))
