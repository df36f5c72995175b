"""Small studies with known answers, for the tests of the review's three layers. No Slicer."""

from dataclasses import replace

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.grids import image_like, positions_lps, to_array
from ProstateCADLib.review import edits
from Testing.host.analyses import LESION_INDICES_ZYX, made_up_analysis, tilted_image


def patient(seed, scores=(0.9, 0.6, 0.3), **options):
    """`made_up_analysis` with voxels of its own, so that it is another study."""
    analysis = made_up_analysis(scores, **options)
    return replace(analysis, t2w=tilted_image(analysis.t2w.GetOrigin(), seed))


def lesion_centre(analysis, number):
    return positions_lps(analysis.t2w, np.array(LESION_INDICES_ZYX[number - 1]))


def finished(review, reader="Reader A"):
    """The first lesion is a 4, the second a 3, and any other is rejected."""
    for finding in review.findings:
        if finding.number <= 2:
            review = edits.score(review, finding.number, t2w=3, dwi=5 - finding.number)
        else:
            review = edits.change(review, finding.number, decision="rejected")
    return edits.confirm(review, reader)


def write_cohort(folder, count):
    """In the even cases the model's first lesion is a cancer. Names and headers give the patients away."""
    rows = ["case,isup,psa,age"]
    for number in range(count):
        analysis, case = patient(number), folder / f"Smith-{number:02}"
        case.mkdir(parents=True)
        grades = np.where(to_array(analysis.lesion_labels) == 1, 3 * (number % 2 == 0), 0).astype(np.uint8)
        sitk.WriteImage(image_like(grades, analysis.t2w), case / "lesions.nii.gz")
        rows.append(f"{case.name},{grades.max()},{4 + number},{85.5 + number}")
    (folder / "cases.csv").write_text("\n".join(rows) + "\n")
    return folder


def analyze_cohort_case(folder, **_options):
    """Stands in for `pipeline.analyze` on `write_cohort`'s cases."""
    analysis = patient(int(folder.name[-2:]))
    analysis.t2w.SetMetaData("ITK_FileNotes", folder.name)
    return analysis
