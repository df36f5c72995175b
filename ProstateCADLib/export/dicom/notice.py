"""The notice that goes back to the archive when a study cannot be analysed."""

import textwrap

from PIL import Image, ImageDraw, ImageFont
from pydicom import Dataset
from pydicom.uid import SecondaryCaptureImageStorage

from ProstateCADLib.errors import InputError
from ProstateCADLib.export.dicom.capture import picture_elements
from ProstateCADLib.export.dicom.header import join_study, new_object
from ProstateCADLib.export.dicom.items import derived_uid
from ProstateCADLib.export.fonts import font_file
from ProstateCADLib.export.result_json import NOTICE
from ProstateCADLib.export.wording import tidy
from ProstateCADLib.study.dicom.identity import decode_identity, encode_identity, unchecked

_SERIES_NUMBER = 9000
_HEADING = "ProstateCAD did not analyse this study"
_CONSEQUENCE = "This says nothing about whether there is cancer."


def dicom_notice(instance: Dataset, reason: str) -> Dataset:
    """One picture of the reason, in the study of `instance`. Any instance of that study gives the same UIDs."""
    encoded, study_uid = encode_identity(lambda: instance)
    if not study_uid:
        raise InputError("The instance names no study, or its header is damaged, so no notice can be filed with it.")
    identity, reason = decode_identity(encoded), textwrap.shorten(tidy(reason), 800)
    with unchecked():
        dataset = new_object(
            SecondaryCaptureImageStorage,
            "OT",
            derived_uid("notice", study_uid, str(identity.get("PatientID") or ""), reason),
            _SERIES_NUMBER,
            "notice: not analysed",
            **picture_elements(_picture(reason)),
            ImageComments=f"{_HEADING}. {reason}",
            PatientOrientation="",
            ImageLaterality="U",
        )
        return join_study(dataset, identity)


def _picture(reason: str) -> Image.Image:
    picture = Image.new("RGB", (640, 640))
    pen, plain = ImageDraw.Draw(picture), ImageFont.truetype(font_file(), 18)
    pen.text((36, 48), _HEADING, (255, 200, 70), ImageFont.truetype(font_file(bold=True), 24))
    pen.text((36, 92), _CONSEQUENCE, "white", plain)
    pen.multiline_text((36, 148), textwrap.fill(reason, 54), "white", plain, spacing=7)
    pen.text((36, 596), NOTICE, "silver", ImageFont.truetype(font_file(), 14))
    return picture
