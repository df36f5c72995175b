"""Do the headers rule out a prostate MRI? Whether the images show a prostate is the main job's to say."""

import re
from collections.abc import Sequence

from pydicom import Dataset

from ProstateCADLib.errors import InputError

# Scanners often state a neighbouring or a default body part, so only those far from the pelvis count.
_ELSEWHERE = re.compile(
    r"BRAIN|HEAD|SKULL|ORBIT|NECK|SPINE|BREAST|CHEST|THORAX|HEART|LIVER|SHOULDER|ELBOW|WRIST|HAND|KNEE|ANKLE|FOOT"
    r"|UTERUS|CERVIX|OVARY"
)
_DESCRIPTIONS = ("BodyPartExamined", "StudyDescription", "ProtocolName", "SeriesDescription")


def check_prostate_mri(headers: Sequence[Dataset]) -> None:
    """`headers` are those of one image from each MR series."""
    if not headers:
        raise InputError("The study holds no MR images.")
    if any("PROSTAT" in str(header.get(keyword)).upper() for header in headers for keyword in _DESCRIPTIONS):
        return
    if all(header.get("PatientSex") == "F" for header in headers):
        raise InputError("The patient is registered as female, and nothing in the study names the prostate.")
    parts = [str(header.get("BodyPartExamined")).upper() for header in headers]
    if all(map(_ELSEWHERE.search, parts)):
        raise InputError(f"The body part examined is {parts[0]}, not the prostate.")
