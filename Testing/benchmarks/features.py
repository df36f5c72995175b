"""Radiomics against flash-radiomics and pyradiomics: python -m Testing.benchmarks.features [voxels] [regions]

Every tool runs on one thread, on the same images in memory, at bin width 25. Times are CPU seconds. pyradiomics would
take minutes for the maps of a gland, so it is timed on a sample of the voxels.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import SimpleITK as sitk
from threadpoolctl import threadpool_limits

from ProstateCADLib.features.names import plan_features
from ProstateCADLib.features.regions import region_features
from ProstateCADLib.features.settings import RadiomicsSettings
from ProstateCADLib.features.texture.classes import CLASSES
from ProstateCADLib.features.voxels import voxel_features
from ProstateCADLib.grids import resample_labels, to_array
from ProstateCADLib.study.reader import read_study
from Testing.resources import DATA, peer_python

STUDIES = ("ProstateX-0000", "ProstateX-0007")  # the code was profiled on the first only


def labels(study, name, grid):
    return resample_labels(sitk.ReadImage(DATA / "studies" / "labels" / study / f"{name}.nii.gz"), grid) != 0


def ours(work, repeats=1):
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    return min(seconds)


def theirs(tool, image, mask, radius, repeats=1):
    features = plan_features(RadiomicsSettings([*CLASSES, *["shape"] * (radius == 0)]))["original"]
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "image.nrrd"), Path(folder, "mask.nrrd")
        for content, path in zip((image, mask), paths, strict=True):
            sitk.WriteImage(content, path)
        script = Path(__file__).with_name("features_peers.py")
        command = [peer_python(tool), script, tool, *paths, str(radius), str(repeats)]
        one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        printed = subprocess.check_output(command, input=json.dumps(features), text=True, env=one_thread, cwd=folder)
    seconds, count = json.loads(printed.splitlines()[-1])
    assert count == (93 if radius else 107), f"{tool} gave {count} features"
    return seconds


def voxel_rows(name, study):
    for series, image in ("T2W", study.t2w), ("ADC", study.adc):
        gland = labels(name, "gland", image)
        count = int(to_array(gland).sum())
        for radius in 1, 2:
            settings = RadiomicsSettings(bin_width=25, kernel_radius=radius)
            own = count / ours(lambda i=image, g=gland, s=settings: voxel_features(i, g, s, workers=1), 2)
            flash = count / theirs("flash-radiomics", image, gland, radius, 2)
            slow = count / theirs("pyradiomics", image, gland, radius)
            rates = f"{own:,.0f} | {flash:,.0f} ({own / flash:.1f}×) | {slow:,.0f} ({own / slow:.0f}×)"
            yield f"| {name} {series} | {count:,} | {radius} | {rates} |"


def region_rows(name, study):
    for series, image in ("T2W", study.t2w), ("ADC", study.adc):
        for region in "gland", "lesions":
            mask = labels(name, region, image)
            if count := int(to_array(mask).sum()):
                own = ours(lambda i=image, m=mask: region_features(i, m, RadiomicsSettings(bin_width=25)), 5)
                slow, flash = (theirs(tool, image, mask, 0, 5) for tool in ("pyradiomics", "flash-radiomics"))
                peers = " | ".join(f"{1000 * peer:.0f} ({peer / own:.1f}×)" for peer in (slow, flash))
                yield f"| {name} {series}, {region} | {count:,} | {1000 * own:.0f} | {peers} |"


TABLES = {
    "voxels": ("| Gland | Voxels | Radius | Ours, voxels a CPU-second | flash-radiomics | pyradiomics |", voxel_rows),
    "regions": ("| Region | Voxels | Ours, CPU ms | pyradiomics | flash-radiomics |", region_rows),
}

if __name__ == "__main__":
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    studies = {name: read_study(DATA / "studies" / f"{name}.zip") for name in STUDIES}
    with threadpool_limits(1):
        for header, rows in (TABLES[table] for table in sys.argv[1:] or TABLES):
            print(f"\n{header}\n{'|---' * (header.count('|') - 1)}|")
            for name, study in studies.items():
                for row in rows(name, study):
                    print(row, flush=True)
