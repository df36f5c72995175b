"""Detection beside picai_eval, and the bootstrap of a reader study."""

import json
import subprocess

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ProstateCADLib.evaluation.detection.cohort import evaluate_detection
from ProstateCADLib.evaluation.readers.performance import performance_tables
from ProstateCADLib.evaluation.readers.reading import read_reader_study
from Testing.benchmarks.harness import inputs
from Testing.benchmarks.harness.page import Peer, Row
from Testing.benchmarks.harness.timing import Cost, call, command, single
from Testing.evaluation.simulated_readers import three_readers_a_case, write_marks_study
from Testing.resources import DATA, ROOT, peer_python

SHAPE, WORKERS = (21, 384, 384), 2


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


def picai_eval(folder):
    script, found = ROOT / "Testing" / "peers" / "evaluation_oracles.py", {}
    arguments = peer_python("evaluation"), script, "timed", folder, str(WORKERS)
    whole = single(lambda: found.update(json.loads(subprocess.check_output(arguments, stderr=subprocess.DEVNULL))))
    return Peer("picai_eval", Cost(found["elapsed_s"], found["cpu_s"])), Peer("as a process", whole, "command")


def rows():
    for count in (12, 120):
        write_cases(folder := inputs.new_folder(), count)
        library = call(evaluate_detection, folder, folder, workers=WORKERS)
        by_command = command("evaluate", "detection", folder, "--workers", WORKERS, "--json")
        yield Row("Detection", f"{count} cases", library, by_command, peers=picai_eval(folder))
    for count in (60, 600):
        marks = write_marks_study(inputs.new_folder(), three_readers_a_case(9, count))
        library = call(performance_tables, read_reader_study(marks))
        yield Row("Reader study", f"{count} cases", library, command("evaluate", "readers", marks, "--json"))
