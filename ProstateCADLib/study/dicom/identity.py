"""Copies out of a DICOM header whose study it is."""

import copy
import warnings
from collections.abc import Sequence

from pydicom import Dataset
from pydicom.filereader import read_partial

from ProstateCADLib.study.dicom.frames import Frame
from ProstateCADLib.study.series import Series
from ProstateCADLib.study.source import DicomSource, SourceSlice

ALWAYS_PRESENT = """
    PatientName PatientID PatientBirthDate PatientSex
    StudyInstanceUID StudyDate StudyTime StudyID AccessionNumber ReferringPhysicianName
"""
"""Every object must have these, if only empty."""
_OPTIONAL = """
    SpecificCharacterSet IssuerOfPatientID IssuerOfPatientIDQualifiersSequence TypeOfPatientID OtherPatientIDsSequence
    OtherPatientNames PatientBirthTime PatientAge PatientSize PatientWeight PatientComments QualityControlSubject
    PatientIdentityRemoved DeidentificationMethod DeidentificationMethodCodeSequence
    ClinicalTrialSponsorName ClinicalTrialProtocolID ClinicalTrialProtocolName ClinicalTrialSiteID
    ClinicalTrialSiteName ClinicalTrialSubjectID ClinicalTrialSubjectReadingID ClinicalTrialTimePointID
    ClinicalTrialTimePointDescription IssuerOfAccessionNumberSequence StudyDescription ProcedureCodeSequence
    ReferencedStudySequence PhysiciansOfRecord NameOfPhysiciansReadingStudy AdmissionID InstitutionName
"""
_LAST_GROUP = 0x0038


def identity_of(dataset: Dataset) -> Dataset:
    """The patient and the study, as they stand: a value that breaks the standard is still the archive's key."""
    identity = Dataset()
    with warnings.catch_warnings(action="ignore"):  # pydicom's warnings quote the values
        for keyword in (ALWAYS_PRESENT + _OPTIONAL).split():
            if keyword in dataset:
                identity.add(copy.deepcopy(dataset[keyword]))
        identity.remove_private_tags()  # which also decodes every nested value
    return identity


def read_source(series: Series, frames: Sequence[Frame]) -> DicomSource:
    """Of one volume. It reads the start of one file, and no pixels."""
    first = frames[0]
    try:
        with warnings.catch_warnings(action="ignore"), first.header.file.open() as stream:
            start = read_partial(stream, lambda tag, *_: tag.group > _LAST_GROUP, force=True)  # type: ignore[arg-type]
            identity = identity_of(start)
    except Exception:  # damage that reading the images tolerates; pydicom has many exceptions for it
        identity = Dataset()
    return DicomSource(
        identity,
        series.key,
        series.number,
        first.elements.text("FrameOfReferenceUID"),
        first.elements.text("LossyImageCompression") == "01",
        series.grid,
        tuple(map(_slice, frames)),
    )


def _slice(frame: Frame) -> SourceSlice:
    elements, number = frame.elements, frame.index + 1 if frame.header.per_frame else None
    sop_class = elements.text("SOPClassUID") or elements.text("MediaStorageSOPClassUID")
    return SourceSlice(sop_class, elements.text("SOPInstanceUID"), number, number or int(frame.instance) or None)
