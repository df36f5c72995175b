"""What studies and images are called in the spool and the log: digests, which neither identify nor form a path."""

from collections.abc import Set

from pydicom import Dataset, uid

from ProstateCADLib.digests import digest

_MR_CLASSES = (uid.MRImageStorage, uid.EnhancedMRImageStorage, uid.LegacyConvertedEnhancedMRImageStorage)
_MR, _OTHER = ".mr", ".other"


def patient_of(dataset: Dataset) -> tuple[str, str]:
    """The ID, and the name without the punctuation and letter case that systems change."""
    name = "".join(filter(str.isalnum, str(dataset.get("PatientName") or "").upper()))
    return str(dataset.get("PatientID") or "").strip(), name


def study_key(dataset: Dataset) -> str:
    """The patient is part of it, so that two patients' images never meet, even under one study UID."""
    return digest(str(dataset.StudyInstanceUID), patient_of(dataset))


def image_name(dataset: Dataset) -> str:
    series, instance = digest(str(dataset.get("SeriesInstanceUID"))), digest(str(dataset.SOPInstanceUID))
    return f"{series[:12]}-{instance[:24]}{_MR if dataset.get('SOPClassUID') in _MR_CLASSES else _OTHER}"


def mr_images(names: Set[str]) -> frozenset[str]:
    """Only these can change a result; a screenshot that joins the study later cannot."""
    return frozenset(name for name in names if name.endswith(_MR))


def series_of(names: Set[str]) -> set[str]:
    return {name.partition("-")[0] for name in names}
