"""Runs in pyradiomics' environment: FOLDER holds a folder for each case, and each gets an expected.npz."""

import json
import logging
import sys
import warnings
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from radiomics.featureextractor import RadiomicsFeatureExtractor

logging.disable(logging.CRITICAL)
warnings.simplefilter("ignore")

for case in sorted(Path(sys.argv[1]).iterdir()):
    voxelwise = json.loads((case / "voxelwise.json").read_text())
    extractor = RadiomicsFeatureExtractor(str(case / "parameters.json"), additionalInfo=False)
    found = extractor.execute(str(case / "image.nrrd"), str(case / "mask.nrrd"), voxelBased=voxelwise)
    np.savez(case / "expected.npz", **{k: sitk.GetArrayFromImage(v) if voxelwise else v for k, v in found.items()})
