"""Runs in a peer's environment, and prints the CPU seconds of one extraction and the number of features.

Arguments: TOOL IMAGE MASK RADIUS REPEATS. Radius 0 measures the region. The features to compute come as JSON on
standard input. Reading and writing files is not timed.
"""

import json
import logging
import sys
import time
import warnings

import numpy as np
import SimpleITK as sitk

SAMPLE_VOXELS = 400

logging.disable(logging.CRITICAL)
warnings.simplefilter("ignore")
sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
tool, image, mask, radius, repeats = sys.argv[1], *map(sitk.ReadImage, sys.argv[2:4]), *map(int, sys.argv[4:])
parameters = {
    "setting": {"binWidth": 25, "force2D": radius > 0, "additionalInfo": False},
    "voxelSetting": {"kernelRadius": radius or 1},
    "featureClass": json.load(sys.stdin),
}

share = 1

if tool == "pyradiomics" and radius:
    from radiomics import getFeatureClasses, imageoperations

    # The windows and grey levels are those of the whole gland; only the voxels are a sample. Setting up is not timed.
    image, mask = imageoperations.cropToTumorMask(image, mask, imageoperations.checkMask(image, mask)[0])
    settings = parameters["setting"] | parameters["voxelSetting"] | {"voxelBased": True}
    extractors = {name: getFeatureClasses()[name](image, mask, **settings) for name in parameters["featureClass"]}
    for extractor in extractors.values():
        extractor.enableAllFeatures()
    voxels = extractor.labelledVoxelCoordinates
    sample = voxels[:, np.linspace(0, voxels.shape[1] - 1, SAMPLE_VOXELS).astype(int)]
    share = SAMPLE_VOXELS / voxels.shape[1]

    def extract():
        return [f"original_{name}" for each in extractors.values() for _, name, _ in each._calculateFeatures(sample)]
elif tool == "pyradiomics":
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    extractor = RadiomicsFeatureExtractor(parameters)

    def extract():
        return extractor.execute(image, mask, voxelBased=radius > 0)
else:
    from flash_radiomics import RadiomicsFeatureExtractor

    extractor = RadiomicsFeatureExtractor(parameters, backend="cpu", num_threads=1)

    def extract():
        return extractor.extract_from_preprocessed(extractor.preprocess_case(image, mask, spatialMode=radius > 0))


seconds = []
for _ in range(repeats):
    start = time.process_time()
    found = extract()
    seconds.append(time.process_time() - start)
print(json.dumps([min(seconds) / share, sum(name.startswith("original_") for name in found)]))
