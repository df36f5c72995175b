"""Detection on 200 cases against picai_eval, and the bootstrap of a reader study: [CASES]."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ProstateCADLib.evaluation.detection.cohort import evaluate_detection
from ProstateCADLib.evaluation.readers.performance import performance_tables
from ProstateCADLib.evaluation.readers.reading import read_reader_study
from Testing.evaluation.simulated_readers import three_readers_a_case, write_marks_study
from Testing.resources import DATA, ROOT, peer_python

SHAPE = (21, 384, 384)
COMMAND = [sys.executable, "-m", "ProstateCADLib", "evaluate"]


def write_cases(folder, count):
    """PI-CAI's lesions at 0.5 mm in every other case. The candidates are those lesions moved, and 1 to 4 false ones."""
    random = np.random.default_rng(0)
    with np.load(DATA / "lesion-shapes.npz") as exams:
        for case, name in enumerate(sorted(exams)[:count]):
            truth = np.zeros(SHAPE, np.uint8)
            lesions = (exams[name][: SHAPE[0], :100, :100] & 4 > 0).repeat(2, axis=1).repeat(2, axis=2)
            truth[: len(lesions), 130:, 130:][:, : lesions.shape[1], : lesions.shape[2]] = lesions * (case % 2)
            found = np.roll(truth, random.integers(-12, 13, 2), axis=(1, 2))
            for z, y, x in random.integers((2, 140, 140), (17, 230, 230), (random.integers(1, 5), 3)):
                found[z : z + 2, y : y + 14, x : x + 14] = 1
            regions, number = ndimage.label(found, np.ones((3, 3, 3)))
            scores = np.r_[0, random.beta(2 + 2 * (case % 2), 3, number)].astype(np.float32)[regions]
            for word, voxels in (("label", truth), ("detection_map", scores)):
                image = sitk.GetImageFromArray(voxels)
                image.SetSpacing((0.5, 0.5, 3))
                sitk.WriteImage(image, folder / f"{name}_{word}.nii.gz")


def run(*arguments):
    """The JSON that a command prints, and its CPU seconds from start to exit."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    printed = subprocess.run(list(map(str, arguments)), capture_output=True, check=True).stdout
    return json.loads(printed), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def timed(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def main(count=200):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_cases(folder, int(count))
        print(f"Detection on {count} cases of {SHAPE} .nii.gz, CPU seconds: ours, picai_eval, ratio")
        for workers in (1, 2):
            script = ROOT / "Testing/peers/evaluation_oracles.py"
            theirs, their_total = run(peer_python("evaluation"), script, "timed", folder, workers)
            ours, total = run(*COMMAND, "detection", folder, "--workers", workers, "--json")
            call = timed(lambda workers=workers: evaluate_detection(folder, folder, workers=workers))
            print(
                f"  {workers} workers, library call  {call:5.1f} {theirs['cpu_s']:5.1f} {theirs['cpu_s'] / call:4.1f}"
            )
            print(f"  {workers} workers, whole process {total:5.1f} {their_total:5.1f} {their_total / total:4.1f}")
        print(
            f"  AP {ours['average_precision']:.6f} {theirs['ap']:.6f}; AUROC {ours['auroc']:.6f} {theirs['auroc']:.6f}"
        )
        print("2,000 samples of 9 readers, 236 cases and 2 modalities, CPU seconds: the bootstrap, the whole command")
        for name, read in {"3 readers a case": three_readers_a_case(9, 236), "complete": np.ones((2, 9, 236))}.items():
            marks = write_marks_study(folder, read)
            study = read_reader_study(marks)
            seconds = timed(lambda study=study: performance_tables(study)), run(*COMMAND, "readers", marks, "--json")[1]
            print(f"  {name:17}", *(f"{value:5.1f}" for value in seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
