"""Time and memory of Leng's 563 maps: python -m Testing.benchmarks.features_scaling [ML ...]

The images are the middle of ProstateX-0000 at 0.5 × 0.5 × 3 mm, mirrored outwards until an ellipsoid of the volume
fits. Its Ktrans stands in for the quantitative maps that it lacks. Give volumes in ascending order: peak memory is
that of the whole process.
"""

import resource
import sys
import time

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.features.sets import leng_voxel_features
from ProstateCADLib.grids import image_like, resample, to_array
from ProstateCADLib.study.reader import read_study
from Testing.resources import DATA

SPACING_ZYX = np.array([3, 0.5, 0.5])


def enlarged(middles, volume_ml):
    radius_mm = np.cbrt(volume_ml * 1000 * 3 / (4 * np.pi))
    shape = np.maximum(np.ceil(2.2 * radius_mm / SPACING_ZYX), (19, 384, 384)).astype(int)
    offsets_mm = [
        (index - size / 2) * mm
        for index, size, mm in zip(np.indices(shape, sparse=True), shape, SPACING_ZYX, strict=True)
    ]
    gland = sitk.GetImageFromArray((sum(offset**2 for offset in offsets_mm) < radius_mm**2).astype(np.uint8))
    gland.SetSpacing(SPACING_ZYX[::-1].tolist())
    padding = [(extra // 2, extra - extra // 2) for extra in shape - middles["t2w"].shape]
    return {role: image_like(np.pad(voxels, padding, "reflect"), gland) for role, voxels in middles.items()}, gland


if __name__ == "__main__":
    study = read_study(DATA / "studies" / "ProstateX-0000.zip")
    ktrans = sitk.ReadImage(DATA / "studies" / "labels" / "ProstateX-0000" / "ktrans.nii.gz")
    given = {"t2w": study.t2w, "adc": study.adc, "high_b": study.hbv}
    given |= dict.fromkeys(("t2", "ktrans", "kep", "augc90"), ktrans)
    middle = study.t2w[152:232, 152:232, 5:14]
    middles = {role: to_array(resample(image, middle)).clip(1e-3) for role, image in given.items()}
    print("| Gland, mL | Voxels | Maps | CPU s | Wall s | CPU µs a voxel | Peak memory, GB |\n" + "|---" * 7 + "|")
    for volume_ml in map(float, sys.argv[1:] or (100, 1000)):
        images, gland = enlarged(middles, volume_ml)
        cpu, wall = time.process_time(), time.perf_counter()
        voxels, maps = leng_voxel_features(images, gland).values.shape
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
        peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        times = f"{cpu:.1f} | {wall:.1f} | {1e6 * cpu / voxels:.0f}"
        print(f"| {volume_ml:.0f} | {voxels:,} | {maps} | {times} | {peak_gb:.2f} |", flush=True)
