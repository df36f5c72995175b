"""The real studies, each with its gland."""

from functools import cache

from ProstateCADLib.registration.study_alignment import representative_images
from ProstateCADLib.segmentation.zones import segment_zones
from ProstateCADLib.study.masks import read_mask
from ProstateCADLib.study.reader import read_study

STUDIES = ("0000", "0001", "0002", "0004", "0007", "0218")


@cache
def real_study(data, number):
    study = read_study(data / "studies" / f"ProstateX-{number}.zip")
    label = data / "studies" / "labels" / f"ProstateX-{number}" / "gland.nii.gz"
    return study, read_mask(label, study.t2w) if label.exists() else segment_zones(study.t2w).gland


def real_studies(data):
    return {number: real_study(data, number) for number in STUDIES}


@cache
def late_dce(data):
    """Of the first study."""
    return representative_images(read_study(data / "studies" / "ProstateX-0000-dce.zip", roles=("dce",)))["dce"]
