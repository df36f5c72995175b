"""elastix and plain SimpleITK, set up for the job. Each returns where some fixed points land, and its CPU seconds.

Both get one thread, the fixed image cropped to the gland and the gland grown by 10 mm as a mask. Preparing those,
and mapping the points, is not timed.
"""

import re
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.registration.transforms import map_points

ELASTIX = {
    "Registration": "MultiResolutionRegistration",
    "Metric": "AdvancedMattesMutualInformation",
    "Optimizer": "AdaptiveStochasticGradientDescent",
    "Transform": "AffineTransform",
    "AutomaticScalesEstimation": "true",
    "AutomaticTransformInitialization": "false",
    "HowToCombineTransforms": "Compose",
    "FixedImagePyramid": "FixedRecursiveImagePyramid",
    "MovingImagePyramid": "MovingSmoothingImagePyramid",
    "NumberOfResolutions": 3,
    "FixedImagePyramidSchedule": (8, 8, 1, 4, 4, 1, 2, 2, 1),
    "MovingImagePyramidSchedule": (2, 2, 1, 1, 1, 1, 1, 1, 1),
    "Interpolator": "LinearInterpolator",
    "ImageSampler": "RandomCoordinate",
    "NumberOfSpatialSamples": 2048,
    "NewSamplesEveryIteration": "true",
    "NumberOfHistogramBins": 32,
    "MaximumNumberOfIterations": 250,
    "RequiredRatioOfValidSamples": 0.05,
    "ErodeMask": "false",
    "ResampleInterpolator": "FinalBSplineInterpolator",
    "Resampler": "DefaultResampler",
    "WriteResultImage": "false",
}
ELASTIX_BSPLINE = ELASTIX | {
    "Registration": "MultiMetricMultiResolutionRegistration",
    "Transform": "BSplineTransform",
    "Metric": ("AdvancedMattesMutualInformation", "TransformBendingEnergyPenalty"),
    "Metric1Weight": 50,
    "FinalGridSpacingInPhysicalUnits": 12,
}


def cropped(fixed, gland):
    distance = sitk.SignedMaurerDistanceMap(gland > 0, squaredDistance=False, useImageSpacing=True)
    mask = distance < 10
    mask.CopyInformation(fixed)
    shape = sitk.LabelShapeStatisticsImageFilter()
    shape.Execute(mask)
    box = shape.GetBoundingBox(1)
    return tuple(sitk.RegionOfInterest(image, box[3:], box[:3]) for image in (fixed, mask))


def elastix(fixed, mask, moving, points, *, deformable=False):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for image, file in ((fixed, "fixed.mha"), (mask, "mask.mha"), (moving, "moving.mha")):
            sitk.WriteImage(image, folder / file)
        stages = [ELASTIX, ELASTIX_BSPLINE][: 1 + deformable]
        command = ["elastix", "-f", "fixed.mha", "-m", "moving.mha", "-fMask", "mask.mha", "-out", ".", "-threads", "1"]
        for number, stage in enumerate(stages):
            (folder / f"{number}.txt").write_text("".join(elastix_line(*entry) for entry in stage.items()))
            command += ["-p", f"{number}.txt"]
        start = children_seconds()
        finished = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        seconds = children_seconds() - start
        if "map outside moving image buffer" in finished.stdout:
            return points, seconds
        finished.check_returncode()
        np.savetxt(folder / "points.txt", points.T, header=f"point\n{points.shape[1]}", comments="")
        command = [
            "transformix",
            "-def",
            "points.txt",
            "-tp",
            f"TransformParameters.{len(stages) - 1}.txt",
            "-out",
            ".",
        ]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        landed = re.findall(r"OutputPoint = \[(.*?)\]", (folder / "outputpoints.txt").read_text())
    return np.loadtxt(landed).T, seconds


def simpleitk(fixed, mask, moving, points, *, deformable=False):
    start = time.process_time()
    affine = sitk.AffineTransform(3)
    affine.SetCenter(fixed.TransformContinuousIndexToPhysicalPoint([(size - 1) / 2 for size in fixed.GetSize()]))
    method = _mattes(fixed, mask, shrinks=(4, 2, 2), sigmas_mm=(2, 1, 0), samples=10000)
    method.SetOptimizerAsRegularStepGradientDescent(2.0, 0.01, 200, gradientMagnitudeTolerance=1e-8)
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetInitialTransform(affine)
    try:
        method.Execute(fixed, moving)
    except RuntimeError:  # it left the image, and a user would keep the scanner's alignment
        return points, time.process_time() - start
    transform = affine
    if deformable:
        mesh = np.round(np.multiply(fixed.GetSize(), fixed.GetSpacing()) / 20).astype(int)
        spline = sitk.BSplineTransformInitializer(fixed, mesh.tolist())
        method = _mattes(fixed, mask, shrinks=(2, 1), sigmas_mm=(1, 0), samples=30000)
        method.SetOptimizerAsLBFGSB(numberOfIterations=20)
        method.SetMovingInitialTransform(affine)
        method.SetInitialTransform(spline)
        method.Execute(fixed, moving)
        transform = sitk.CompositeTransform([affine, spline])
    seconds = time.process_time() - start
    return map_points(transform, points), seconds


def _mattes(fixed, mask, shrinks, sigmas_mm, samples):
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(32)
    method.SetMetricFixedMask(mask)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentagePerLevel([min(1, samples * n**3 / fixed.GetNumberOfPixels()) for n in shrinks], 1)
    method.SetMetricUseFixedImageGradientFilter(False)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetShrinkFactorsPerLevel(shrinks)
    method.SetSmoothingSigmasPerLevel(sigmas_mm)
    return method


def elastix_line(name, values):
    values = values if isinstance(values, tuple) else (values,)
    return "({} {})\n".format(name, " ".join(f'"{one}"' if isinstance(one, str) else str(one) for one in values))


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
