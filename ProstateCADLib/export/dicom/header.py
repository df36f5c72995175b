"""What all our objects have in common: the source's patient and study, our equipment, and their file format."""

import copy
from datetime import datetime
from typing import Any

from pydicom import Dataset
from pydicom.charset import python_encoding
from pydicom.dataset import FileMetaDataset
from pydicom.uid import UID, ExplicitVRLittleEndian
from pydicom.valuerep import CUSTOMIZABLE_CHARSET_VR

from ProstateCADLib import __version__
from ProstateCADLib.export.dicom.items import derived_uid, item
from ProstateCADLib.study.dicom.identity import ALWAYS_PRESENT
from ProstateCADLib.study.source import MANUFACTURER

_UTF_8 = "ISO_IR 192"


def new_object(
    sop_class_uid: UID, modality: str, series_uid: str, series_number: int, description: str, **elements: Any
) -> Dataset:
    """Without patient and study, which `join_study` adds last."""
    now, number = datetime.now(), elements.setdefault("InstanceNumber", 1)
    stamp = "StructureSet" if modality == "RTSTRUCT" else "Content"
    elements |= {f"{stamp}Date": f"{now:%Y%m%d}", f"{stamp}Time": f"{now:%H%M%S}"}
    dataset = item(
        SOPClassUID=sop_class_uid,
        SOPInstanceUID=derived_uid(series_uid, number),
        Modality=modality,
        SeriesInstanceUID=series_uid,
        SeriesNumber=series_number,
        SeriesDescription=f"ProstateCAD {description}",
        Manufacturer=MANUFACTURER,
        ManufacturerModelName=MANUFACTURER,
        DeviceSerialNumber="none",
        SoftwareVersions=__version__,
        **elements,
    )
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.MediaStorageSOPClassUID = sop_class_uid
    dataset.file_meta.MediaStorageSOPInstanceUID = dataset.SOPInstanceUID
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    return dataset


def join_study(dataset: Dataset, identity: Dataset) -> Dataset:
    """The source's character set stays, so that names match byte for byte, unless our own text needs UTF-8."""
    texts = (str(element.value) for element in dataset.iterall() if element.VR in CUSTOMIZABLE_CHARSET_VR)
    fits = _can_hold(identity.get("SpecificCharacterSet"), "".join(texts))
    dataset.update(item(**dict.fromkeys(ALWAYS_PRESENT.split())))
    for element in identity:
        dataset[element.tag] = copy.copy(element)
    if not fits:
        dataset.SpecificCharacterSet = _UTF_8
    return dataset


def _can_hold(character_set: object, text: str) -> bool:
    is_simple = isinstance(character_set, str) and character_set.startswith(("ISO_IR 1", "GB"))
    codec = python_encoding.get(str(character_set), "ascii") if is_simple and character_set != "ISO_IR 13" else "ascii"
    return text.encode(codec, "ignore").decode(codec) == text
