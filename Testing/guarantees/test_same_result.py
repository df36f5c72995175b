"""One study has one result: on any number of threads, under any path, from the command and from Slicer."""

import json
import shutil
from dataclasses import replace

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.export.result_json import summary_from_json
from ProstateCADLib.grids import same_grid, to_array
from Testing.guarantees.watching import watch_command


def stored(folder):
    result = json.loads((folder / "result.json").read_text())
    assert result.pop("timings_s") and result["lesions"]
    names = ("zones.nii.gz", "probability.nii.gz", "lesions.nii.gz", "boxes.mrk.json", "report.txt", "report.pdf")
    return {"result.json": result} | {name: (folder / name).read_bytes() for name in names}


def test_two_threads_and_a_path_with_any_letters_give_the_same_files(analysed, study, tmp_path):
    copy = shutil.copytree(study, tmp_path / "Müller 前立腺")
    run = watch_command(tmp_path / "home", "analyze", copy, "-o", copy / "Größe", "--psa", 7, threads=2)
    assert (run.status, run.network_calls) == (0, []), run.log
    expected, found = stored(analysed.home / "out"), stored(copy / "Größe")
    assert [name for name in expected if found[name] != expected[name]] == []


def test_slicers_logic_gives_the_commands_voxels_and_figures(analysed, zipped_study, scene, module):
    analysis, out = (
        module.script.ProstateCADLogic().analyze(zipped_study, psa_ng_ml=7).analysis(),
        analysed.home / "out",
    )
    expected = summary_from_json((out / "result.json").read_text())
    assert replace(analysis.summary, timings_s={}) == replace(expected, timings_s={})
    images = {"zones": analysis.zones, "probability": analysis.probability, "lesions": analysis.lesion_labels}
    for name, image in images.items():
        written = sitk.ReadImage(out / f"{name}.nii.gz")
        assert same_grid(image, written) and np.array_equal(to_array(image), to_array(written)), name
