"""What the report and DICOM results add, and our writers beside others: python -m Testing.benchmarks.export"""

import io
import pickle
import resource
import subprocess
import sys
import tempfile
import zipfile
from functools import partial
from pathlib import Path

import highdicom as hd
import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.sr.codedict import codes

from ProstateCADLib.export.contents import Contents
from ProstateCADLib.export.dicom.frames import probability_map, segmentation
from ProstateCADLib.export.dicom.job import Job
from ProstateCADLib.export.dicom.structures import structure_set
from ProstateCADLib.grids import to_array
from ProstateCADLib.pipeline import analyze
from ProstateCADLib.study.dicom.identity import unchecked
from Testing.resources import DATA

IN_A_NEW_PROCESS = """
import pickle, sys, time
import pydicom, ProstateCADLib.pipeline
analysis = pickle.load(sys.stdin.buffer)
cpu, wall = time.process_time(), time.perf_counter()
from ProstateCADLib.export.results import write_report
write_report(analysis, sys.argv[1])
print(f"{time.process_time() - cpu:.2f} CPU s, {time.perf_counter() - wall:.2f} s")
"""


def cpu_s(work):
    """The least of three runs, with child processes."""

    def clock():
        return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))

    times = []
    for _ in range(3):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def write(make, *arguments, **options):
    with unchecked():
        make(*arguments, **options).save_as(io.BytesIO(), enforce_file_format=True)


def compare_writers(study, analysis, scratch):
    with zipfile.ZipFile(study) as archive:
        headers = [pydicom.dcmread(archive.open(name), stop_before_pixels=True) for name in archive.namelist()]
    by_uid = {header.SOPInstanceUID: header for header in headers}
    sources = [by_uid[one.sop_instance_uid] for one in analysis.source.slices]
    job = Job(contents := Contents.of(analysis), analysis.source)
    regions, zones = [contents.gland, *contents.zones, *contents.lesions], to_array(analysis.zones)
    lesions = [to_array(analysis.lesion_labels) == one.finding.number for one in contents.lesions]
    masks = np.stack([zones > 0, zones == 1, zones == 2, *lesions], axis=-1)
    kinds = (codes.SCT.Tissue, codes.SCT.Prostate, "MANUAL")
    described = [hd.seg.SegmentDescription(number, one.name, *kinds) for number, one in enumerate(regions, 1)]
    common = (hd.UID(), 1, hd.UID(), 1, "maker", "model", "version", "serial")
    mapping = hd.pm.RealWorldValueMapping("p", "p", codes.UCUM.NoUnits, (0.0, 1.0), slope=1, intercept=0)
    (scratch / "masks").mkdir()
    for number, mask in enumerate(
        [analysis.zones > 0, *(analysis.lesion_labels == n + 1 for n in range(len(lesions)))]
    ):
        sitk.WriteImage(mask, scratch / "masks" / f"{number}.mha")
    plastimatch = ["plastimatch", "convert", "--input-prefix", scratch / "masks", "--output-dicom", scratch / "rt"]
    pairs = {
        "SEG, beside highdicom": (
            partial(write, segmentation, job, regions),
            partial(write, hd.seg.Segmentation, sources, masks, "BINARY", described, *common),
        ),
        "Parametric map, beside highdicom": (
            partial(write, probability_map, job, analysis.probability),
            partial(
                write, hd.pm.ParametricMap, sources, to_array(analysis.probability), *common, False, [mapping], 0.5, 1
            ),
        ),
        "RTSTRUCT, beside plastimatch": (
            partial(write, structure_set, job),
            partial(subprocess.run, plastimatch, check=True, capture_output=True),
        ),
    }
    for name, pair in pairs.items():
        ours, theirs = map(cpu_s, pair)
        print(f"{name:36}{ours:.3f} against {theirs:.3f} CPU s: {theirs / ours:.1f} times as fast")


def main():
    with tempfile.TemporaryDirectory() as folder:
        for study in sorted((DATA / "studies").glob("ProstateX-????.zip")):
            analysis, scratch = analyze(study), Path(folder, study.stem)
            print(f"{study.stem}, {len(analysis.summary.lesions)} lesions, with imports: ", end="", flush=True)
            subprocess.run([sys.executable, "-c", IN_A_NEW_PROCESS, scratch], input=pickle.dumps(analysis), check=True)
        compare_writers(study, analysis, scratch)


if __name__ == "__main__":
    main()
