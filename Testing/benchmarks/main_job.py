"""Time and peak memory of `prostatecad analyze`, from process start to exit: python -m Testing.benchmarks.main_job"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import SimpleITK as sitk

from ProstateCADLib.study.reader import read_study
from Testing.resources import DATA


def measure(*arguments):
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "ProstateCADLib", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return f"{time.perf_counter() - start:5.2f} s {usage.ru_maxrss / 1024:5.0f} MB"


def write_enlarged(source, folder):
    """A real study with a T2W of ten times the voxels."""
    study = read_study(source)
    folder.mkdir()
    images = {"t2w": sitk.Expand(study.t2w, (2, 2, 3))[32:-32, 32:-32], "adc": study.adc, "dwi_b800": study.dwi[800]}
    for name, image in images.items():
        sitk.WriteImage(image, folder / f"{name}.nii.gz")
    return folder


def main():
    print("A child's peak memory counts this process's own, so small figures are upper bounds.")
    print(f"{'--help':28}{measure('--help')}")
    with tempfile.TemporaryDirectory() as scratch:
        studies = sorted((DATA / "studies").glob("ProstateX-????.zip"))
        studies += [
            DATA / "lesions" / "ProstateX-0040",
            write_enlarged(studies[2], Path(scratch) / "ten times the voxels"),
        ]
        for study in studies:
            out = Path(scratch) / f"{study.name} out"
            cost = measure("analyze", study, "-o", out)
            print(f"{study.name:28}{cost}  {json.loads((out / 'result.json').read_text())['timings_s']}")


if __name__ == "__main__":
    main()
