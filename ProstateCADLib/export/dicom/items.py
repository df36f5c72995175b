"""Small pieces that every DICOM object is built of."""

import uuid
from collections.abc import Iterable
from typing import Any

from pydicom import Dataset

from ProstateCADLib.study.source import SourceSlice

_NAMESPACE = uuid.UUID("6f1c1f0e-52b4-4d0c-9a57-3b8e0c7d41a2")


def item(**elements: Any) -> Dataset:
    dataset = Dataset()
    for keyword, value in elements.items():
        setattr(dataset, keyword, value)
    return dataset


def derived_uid(*parts: object) -> str:
    """The same for the same parts. It needs no registered root, and the parts cannot be read from it."""
    return f"2.25.{uuid.uuid5(_NAMESPACE, repr(parts)).int}"


def decimals(values: Iterable[float], digits: int = 6) -> list[str]:
    """Short enough for a decimal string."""
    return [f"{round(value, digits) + 0.0:.10g}" for value in values]


def instance_reference(sop_class_uid: str, sop_instance_uid: str, **elements: Any) -> Dataset:
    return item(ReferencedSOPClassUID=sop_class_uid, ReferencedSOPInstanceUID=sop_instance_uid, **elements)


def instance_references(slices: Iterable[SourceSlice]) -> list[Dataset]:
    """Each file once."""
    files = dict.fromkeys((one.sop_class_uid, one.sop_instance_uid) for one in slices)
    return [instance_reference(*file) for file in files]


def slice_reference(source: SourceSlice, **elements: Any) -> Dataset:
    elements |= {"ReferencedFrameNumber": source.frame} if source.frame else {}
    return instance_reference(source.sop_class_uid, source.sop_instance_uid, **elements)
