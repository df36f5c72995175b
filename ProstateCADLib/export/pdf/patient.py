"""Whose report it is, as the source's headers say."""

from collections.abc import Iterator

from ProstateCADLib.export.contents import Contents
from ProstateCADLib.export.wording import SYNTHETIC, Fact, tidy


def patient_name(contents: Contents) -> str:
    if contents.source is None:
        return SYNTHETIC if contents.summary and contents.summary.synthetic else "The images do not name the patient"
    return _person(_stated(contents, "PatientName")) or "Name not stated"


def patient_id(contents: Contents) -> str:
    return _stated(contents, "PatientID")


def study_facts(contents: Contents) -> Iterator[Fact]:
    age_years, stated_age = contents.summary and contents.summary.age_years, _stated(contents, "PatientAge")
    facts = {
        "Patient ID": patient_id(contents),
        "Born": _date(_stated(contents, "PatientBirthDate")),
        "Age": f"{age_years:g}" if age_years else stated_age[:-1].lstrip("0") * stated_age.endswith("Y"),
        "Study date": _date(_stated(contents, "StudyDate")),
        "Accession": _stated(contents, "AccessionNumber"),
        "Referrer": _person(_stated(contents, "ReferringPhysicianName")),
        "Institution": _stated(contents, "InstitutionName"),
    }
    return ((label, value) for label, value in facts.items() if value)


def _stated(contents: Contents, keyword: str) -> str:
    return " ".join(tidy(str(contents.source.identity.get(keyword) or "")).split()) if contents.source else ""


def _person(name: str) -> str:
    """DICOM spells a name in up to three scripts, parted by =, each with the family name first."""
    first, *others = name.split("=") if name.count("=") < 3 and "^" in name else [name]
    family, _, given = first.partition("^")
    spellings = [", ".join(filter(None, map(_spaced, (family, given)))), *map(_spaced, others)]
    return " / ".join(filter(None, spellings))


def _spaced(components: str) -> str:
    return " ".join(components.replace("^", " ").split())


def _date(text: str) -> str:
    return f"{text[:4]}-{text[4:6]}-{text[6:]}" if len(text) == 8 and text.isdigit() else text
