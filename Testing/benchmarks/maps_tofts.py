"""Extended Tofts against per-voxel scipy and osipy: voxels a CPU-second, and error on simulated curves.

Every tool gets the same curves and the same sampled input function, on one thread. Needs `Testing/peers/install osipy`.
"""

import os
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from scipy.optimize import curve_fit
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

from ProstateCADLib.maps.input_function import InputFunction
from ProstateCADLib.maps.tofts import fit_tofts
from Testing.maps.curves import parker_plasma, tissue_curve
from Testing.resources import peer_python

VOXELS, REPEATS_FOR_OURS, ARRIVAL_S = 2000, 50, 20
PROTOCOLS = [(3.5, 60, 0.02), (6.0, 50, 0.02), (3.5, 45, 0.05)]
"""Seconds between phases, phases, and noise in mmol/L."""

OSIPY = """
import sys, time
import numpy as np
from osipy.dce.fitting import fit_model
given = dict(np.load(sys.argv[1]))
volume = given["curves"][:, None, None]
fit_model("extended_tofts", volume[:10], given["plasma"], given["times_s"])
start = time.process_time()
maps = fit_model("extended_tofts", volume, given["plasma"], given["times_s"]).parameter_maps
seconds = time.process_time() - start
np.savez(sys.argv[1], seconds=seconds, found=[maps[name].values.ravel() for name in ("Ktrans", "ve", "vp")])
"""


def simulate(random, interval_s, phases, noise):
    """The true parameters, their curves, the times and the input function."""
    times_s, truth = interval_s * np.arange(phases), random.uniform((0.05, 0.1, 0), (0.8, 0.6, 0.08), (VOXELS, 3))
    curves = np.array([tissue_curve(times_s, *voxel, ARRIVAL_S) for voxel in truth])
    return truth, curves + random.normal(0, noise, curves.shape), times_s, parker_plasma(times_s - ARRIVAL_S)


def ours(curves, times_s, plasma):
    many = np.tile(curves, (REPEATS_FOR_OURS, 1))
    start = time.process_time()
    fit = fit_tofts(many, times_s, InputFunction(times_s, plasma))
    seconds = (time.process_time() - start) / REPEATS_FOR_OURS
    return seconds, np.array([fit.ktrans_per_min, fit.ve, fit.vp])[:, : len(curves)]


def with_scipy(curves, times_s, plasma, **options):
    def model(_, ktrans, ve, vp):
        decay = ktrans / ve * (times_s[1] - times_s[0]) / 60
        kept, mean = np.exp(-decay), -np.expm1(-decay) / decay
        return vp * plasma + ve * lfilter([1 - mean, mean - kept], [1, -kept], plasma)

    def one(curve):
        try:
            return curve_fit(model, times_s, curve, (0.2, 0.3, 0.02), **options)[0]
        except RuntimeError:
            return [np.nan] * 3

    start = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        found = np.array([one(curve) for curve in curves]).T
    return time.process_time() - start, found


def with_bounded_scipy(curves, times_s, plasma):
    return with_scipy(curves, times_s, plasma, bounds=([1e-6, 1e-3, 0], [5, 1, 1]))


def with_osipy(curves, times_s, plasma):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "curves.npz"
        np.savez(path, curves=curves, times_s=times_s, plasma=plasma)
        subprocess.run([peer_python("osipy"), "-c", OSIPY, path], check=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
        with np.load(path) as result:
            return float(result["seconds"]), result["found"]


def main():
    tools = {"ProstateCAD": ours, "curve_fit": with_scipy, "curve_fit, bounds": with_bounded_scipy, "osipy": with_osipy}
    random = np.random.default_rng(0)
    for interval_s, phases, noise in PROTOCOLS:
        truth, *given = simulate(random, interval_s, phases, noise)
        with threadpool_limits(1):
            results = {name: tool(*given) for name, tool in tools.items()}
        shared = np.all([np.isfinite(found) for _, found in results.values()], axis=0)
        print(
            f"\n{phases} phases {interval_s} s apart, noise {noise} mmol/L. RMS error where every tool gives a value."
        )
        print(f"{'':<18}{'voxels/s':>10}{'ours is':>9}{'Ktrans':>9}{'ve':>9}{'vp':>9}  no Ktrans, ve")
        for name, (seconds, found) in results.items():
            errors = "".join(
                f"{error:9.5f}" for error in np.sqrt(np.mean((found - truth.T) ** 2, axis=1, where=shared))
            )
            lacking = ", ".join(f"{share:.1%}" for share in np.isnan(found[:2]).mean(axis=1))
            print(f"{name:<18}{VOXELS / seconds:10,.0f}{seconds / results['ProstateCAD'][0]:8.0f}×{errors}  {lacking}")


if __name__ == "__main__":
    main()
