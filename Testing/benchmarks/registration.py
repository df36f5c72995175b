"""Registration against elastix and plain SimpleITK, on the same pairs and masks, in CPU seconds on one thread.

Real pairs have no truth, so their error is the disagreement with each tool's own undisplaced result.
"""

import argparse
import time
from functools import partial

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.evaluation.registration import Ranges, gland_points, random_displacement
from ProstateCADLib.grids import resample
from ProstateCADLib.registration.align import register
from ProstateCADLib.registration.transforms import carry, map_points, mean_distance_mm, to_transform
from Testing.benchmarks import registration_peers as peers
from Testing.registration import pairs
from Testing.registration.real import late_dce, real_studies
from Testing.resources import DATA


def ours(method):
    def prepare(fixed, gland):
        def run(moving, points):
            start = time.process_time()
            transform = register(fixed, moving, gland, method=method).transform
            seconds = time.process_time() - start
            return map_points(transform, points), seconds

        return run

    return prepare


def peer(tool, **options):
    return lambda fixed, gland: partial(tool, *peers.cropped(fixed, gland), **options)


def displaced_real(tool, fixed, moving, gland, trials, ranges, seed):
    run, points, random = tool(fixed, gland), gland_points(gland), np.random.default_rng(seed)
    expected, _ = run(moving, points)
    for _ in range(trials):
        matrix = random_displacement(random, points.mean(axis=1), ranges)
        landed, seconds = run(resample(moving, moving, to_transform(matrix)), points)
        yield mean_distance_mm(carry(matrix, landed), expected), seconds


def known_truth(tool, cases):
    run, points = tool(pairs.t2w(), pairs.gland()), gland_points(pairs.gland())
    for to_anatomy, moving in cases:
        landed, seconds = run(moving, points)
        yield mean_distance_mm(to_anatomy(landed), points), seconds


def table(title, tools, experiment):
    print(f"\n{title}\n  {'tool':14}{'trials':>7}{'median mm':>11}{'95% mm':>9}{'CPU s':>8}{'against first':>15}")
    first = None
    for name, tool in tools.items():
        errors, seconds = np.transpose(list(experiment(tool)))
        median, p95, typical = np.median(errors), np.percentile(errors, 95), np.median(seconds)
        first = first or typical
        print(f"  {name:14}{errors.size:7}{median:11.2f}{p95:9.2f}{typical:8.2f}{typical / first:15.1f}", flush=True)


def affine(tools, trials, ranges):
    studies = list(real_studies(DATA).values())
    table(
        f"Diffusion of {len(studies)} real studies",
        tools,
        lambda tool: [
            result
            for seed, (study, gland) in enumerate(studies)
            for result in displaced_real(tool, study.t2w, study.dwi[min(study.dwi)], gland, trials, ranges, seed)
        ],
    )
    (study, gland), dce = studies[0], late_dce(DATA)
    table(
        "Late DCE of one real study",
        tools,
        lambda tool: displaced_real(tool, study.t2w, dce, gland, 4 * trials, ranges, 100),
    )
    for contrast in ("diffusion", "dce"):
        random = np.random.default_rng(200)
        truths = [partial(carry, random_displacement(random, pairs.CENTRE, ranges)) for _ in range(2 * trials)]
        cases = [(truth, pairs.scan(contrast, truth, seed=seed)) for seed, truth in enumerate(truths)]
        table(f"Phantom {contrast}, true error", tools, partial(known_truth, cases=cases))


def deformable():
    truths = (pairs.distortion(), pairs.distortion(-8, (-10, 14, 5), 11), pairs.distortion(7, (8, -12, 0), 14))
    tools = {
        "bspline": ours("bspline"),
        "affine": ours("affine"),
        "elastix": peer(peers.elastix, deformable=True),
        "SimpleITK": peer(peers.simpleitk, deformable=True),
    }
    cases = [(truth, pairs.scan("diffusion", truth)) for truth in truths]
    table("Distorted phantom diffusion, true error", tools, partial(known_truth, cases=cases))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=5, help="for each real diffusion image")
    parser.add_argument("--methods", nargs="+", help="compare these of our methods, without the peers")
    parser.add_argument("--bspline", action="store_true", help="compare the B-splines instead; takes minutes")
    parser.add_argument("--small", action="store_true", help="displace by 3 mm, 3 degrees and 2%%, as most patients do")
    options = parser.parse_args()
    ranges = Ranges(3, 3, 0.02) if options.small else Ranges()
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    if options.bspline:
        deformable()
    elif options.methods:
        affine({name: ours(name) for name in options.methods}, options.trials, ranges)
    else:
        tools = {"affine": ours("affine"), "elastix": peer(peers.elastix), "SimpleITK": peer(peers.simpleitk)}
        affine(tools, options.trials, ranges)
