"""The output folder of the main job."""

from pathlib import Path

import SimpleITK as sitk

from ProstateCADLib.analysis import Analysis
from ProstateCADLib.export.markups import boxes_to_json
from ProstateCADLib.export.result_json import summary_to_json
from ProstateCADLib.outputs import new_folder


def write_results(analysis: Analysis, folder: Path | str, *, overwrite: bool = False) -> None:
    """For the phantom, which exists nowhere else, the images that went in are written too."""
    images = {"zones": analysis.zones, "probability": analysis.probability, "lesions": analysis.lesion_labels}
    if analysis.summary.synthetic:
        images |= {"synthetic_t2w": analysis.t2w, "synthetic_adc": analysis.adc, "synthetic_hbv": analysis.high_b}
    with new_folder(Path(folder), overwrite=overwrite) as draft:
        for name, image in images.items():
            sitk.WriteImage(image, draft / f"{name}.nii.gz")
        (draft / "boxes.mrk.json").write_text(boxes_to_json(analysis.summary.lesions), encoding="utf-8")
        (draft / "result.json").write_text(summary_to_json(analysis.summary), encoding="utf-8")
