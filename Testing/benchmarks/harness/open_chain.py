"""The main job's steps, by SimpleITK, lavlab-taps, elastix and flash-radiomics, each with all cores."""

import os
import shutil
from pathlib import Path

import SimpleITK as sitk

from ProstateCADLib.study.reader import read_study
from Testing.benchmarks.harness import inputs
from Testing.benchmarks.harness.timing import process, single
from Testing.benchmarks.registration_peers import ELASTIX, cropped, elastix_line
from Testing.resources import peer_python

FLASH = """
import sys, SimpleITK as sitk
from flash_radiomics import RadiomicsFeatureExtractor
settings = {"binCount": 32, "force2D": True, "additionalInfo": False}
features = {
    "firstorder": "Kurtosis Maximum Mean Median Minimum Skewness Variance".split(),
    "glcm": "ClusterTendency Contrast Correlation DifferenceEntropy DifferenceVariance Idm Imc1 Imc2".split()
    + "JointEnergy JointEntropy SumAverage SumEntropy SumSquares".split(),
}
chosen = {"setting": settings, "voxelSetting": {"kernelRadius": 1}, "featureClass": features}
extractor = RadiomicsFeatureExtractor(chosen, backend="cpu", num_threads=int(sys.argv[1]))
gland, *images = map(sitk.ReadImage, sys.argv[2:])
for image in images:
    maps = extractor.extract_from_preprocessed(extractor.preprocess_case(image, gland, spatialMode=True))
    assert sum(name.startswith("original_") for name in maps) == 20
"""
"""The default detector's features, with the variance for its root. Deprecated ones would take a far slower path."""
CORES = len(os.sched_getaffinity(0))


@inputs.once_a_run
def taps(name):
    """The cost of its command on a study's T2W, and its gland."""
    t2w, gland = inputs.as_files(t2w=inputs.study(name).t2w)["t2w"], inputs.new_folder() / "gland.nii.gz"
    return process(peer_python("taps").with_name("taps"), "segment", t2w, gland, "--exact"), sitk.ReadImage(gland)


def chain(name):
    """The cost of each step."""
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    folder, images = inputs.new_folder(), {}
    choices = read_study(inputs.study_path(name)).choices

    def read():
        shutil.unpack_archive(inputs.study_path(name), folder / "dicom")
        reader = sitk.ImageSeriesReader
        homes = {uid: home for home, _, _ in os.walk(folder / "dicom") for uid in reader.GetGDCMSeriesIDs(home)}
        for role in ("t2w", "adc", "hbv"):
            uid = choices[role].sources[0]
            images[role] = sitk.ReadImage(reader.GetGDCMSeriesFileNames(homes[uid], uid), sitk.sitkFloat32)

    def align():
        t2w = images["t2w"]
        mask = sitk.Resample(gland, t2w, interpolator=sitk.sitkNearestNeighbor) > 0
        transform = _elastix(folder, *cropped(t2w, mask), images["adc"])
        aligned = {role: sitk.Resample(images[role], t2w, transform) for role in ("adc", "hbv")}
        for role, image in {"gland": mask, "t2w": t2w, **aligned}.items():
            sitk.WriteImage(image, folder / f"{role}.mha")

    segmenting, gland = taps(name)
    files = [folder / f"{role}.mha" for role in ("gland", "t2w", "adc", "hbv")]
    return {
        "SimpleITK": single(read),
        "lavlab-taps": segmenting,
        "elastix": single(align),
        "flash-radiomics": process(peer_python("flash-radiomics"), "-c", FLASH, CORES, *files),
    }


def _elastix(folder, fixed, mask, moving):
    options = []
    for flag, image in {"-f": fixed, "-fMask": mask, "-m": moving}.items():
        sitk.WriteImage(image, path := folder / f"elastix{flag}.mha")
        options += [flag, path]
    (folder / "affine.txt").write_text("".join(elastix_line(*entry) for entry in ELASTIX.items()))
    process("elastix", *options, "-p", folder / "affine.txt", "-out", folder, budget_s=0)
    lines = Path(folder, "TransformParameters.0.txt").read_text().splitlines()
    found = {name: values for name, *values in (line.strip("()").split() for line in lines if line.startswith("("))}
    numbers, centre = (list(map(float, found[name])) for name in ("TransformParameters", "CenterOfRotationPoint"))
    return sitk.AffineTransform(numbers[:9], numbers[9:], centre)
