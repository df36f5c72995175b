"""Reading ProstateX-0000 with its 45 DCE phases, against SimpleITK's series reader.

SimpleITK is given its best case: it is told that each folder holds one series, so it neither searches for series nor
keeps metadata. It then knows no roles, b-values or times, and leaves the b-values interleaved in one stack.
"""

import shutil
import statistics
import tempfile
import time
from pathlib import Path

import SimpleITK as sitk

from ProstateCADLib.study.reader import read_study
from ProstateCADLib.study.roles import ROLES
from Testing.resources import DATA

RUNS = 7


def read_with_simpleitk(folders):
    return [sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder))) for folder in folders]


def main():
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        study, zips = Path(scratch, "study"), Path(scratch, "zips")
        zips.mkdir()
        for name in ("ProstateX-0000.zip", "ProstateX-0000-dce.zip"):
            shutil.unpack_archive(shutil.copy(DATA / "studies" / name, zips), study)
        files = list(study.rglob("*.dcm"))
        folders = sorted({file.parent for file in files})
        readers = {
            "SimpleITK, one call per folder": lambda: read_with_simpleitk(folders),
            "ProstateCAD, all roles": lambda: read_study(study, roles=ROLES),
            "ProstateCAD, all roles, from the zips": lambda: read_study(zips, roles=ROLES),
            "ProstateCAD, the main job's roles": lambda: read_study(study),
        }
        seconds = {name: [] for name in readers}
        for _ in range(RUNS):
            for name, read in readers.items():
                start = time.process_time()
                read()
                seconds[name].append(time.process_time() - start)
    medians = {name: statistics.median(runs) for name, runs in seconds.items()}
    print(f"{len(files)} files in {len(folders)} series; median of {RUNS} runs")
    print(f"{'reader':40}{'CPU s':>8}{'speed-up':>10}")
    for name, median in medians.items():
        print(f"{name:40}{median:8.2f}{next(iter(medians.values())) / median:9.1f}x")


if __name__ == "__main__":
    main()
