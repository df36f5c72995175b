"""The submitted reads, scored against the key, as the tables of `prostatecad evaluate readers`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ProstateCADLib.errors import InputError
from ProstateCADLib.outputs import new_folder
from ProstateCADLib.review.model import Finding, Review
from ProstateCADLib.review.reader_study.design import Reader
from ProstateCADLib.review.reader_study.folder import Key, KeyedCase, StudyFolder
from ProstateCADLib.review.reader_study.worklist import worklist
from ProstateCADLib.review.shapes import affinity
from ProstateCADLib.tables import write_csv

TABLES = ("ratings.csv", "marks.csv", "truth.csv")
_READING = ("reader", "experience", "modality", "case", "seconds", "biopsy")


@dataclass(frozen=True)
class Collected:
    submitted: int
    planned: int
    not_outlined: tuple[str, ...]
    """Positive cases without outlines. If there are any, only ratings.csv is written."""


@dataclass(frozen=True)
class _Reading:
    reader: Reader
    modality: str
    case: KeyedCase
    review: Review
    seconds: float

    @property
    def cells(self) -> tuple[object, ...]:
        who = self.reader.name, self.reader.experience
        return *who, self.modality, self.case.name, round(self.seconds, 1), int(self.review.biopsy)


def collect(study: StudyFolder, key: Key, folder: Path | str, *, overwrite: bool = False) -> Collected:
    folder = Path(folder)
    if folder.resolve().is_relative_to(study.path):
        raise InputError(f"{folder} lies in the readers' folder, and the tables hold the truth. Choose another output.")
    readings, submitted, planned = _submitted(study, key)
    if not readings:
        raise InputError(f"{study.path} has no submitted reads yet. `prostatecad reader-study status` shows progress.")
    cases = sorted({reading.case.code: reading.case for reading in readings}.values(), key=lambda case: case.name)
    not_outlined = tuple(case.name for case in cases if case.positive and not case.lesions)
    with new_folder(folder, overwrite=overwrite, earlier=TABLES) as draft:
        ratings = ((*one.cells, int(one.case.positive), one.review.category) for one in readings)
        write_csv(draft / "ratings.csv", (*_READING, "truth", "rating"), ratings)
        if not not_outlined:
            marks = (row for reading in readings for row in _marks(reading))
            write_csv(draft / "marks.csv", (*_READING, "lesion", "rating", "zone", "sector"), marks)
            write_csv(draft / "truth.csv", ("case", "lesion", "zone"), _truth(cases))
    return Collected(submitted, planned, not_outlined)


def _submitted(study: StudyFolder, key: Key) -> tuple[list[_Reading], int, int]:
    """The baseline comes first, since the statistics compare each modality with the first."""
    by_code, readings = {case.code: case for case in key.cases}, []
    before = "before-model" if "unassisted" in key.plan.modes else "unassisted"
    entries = [(reader, entry) for reader in key.plan.readers for entry in worklist(study, reader.name)]
    done = [(reader, entry, entry.read) for reader, entry in entries if entry.read and entry.state == "submitted"]
    for reader, entry, read in done:
        if read.before_model:
            readings.append(_Reading(reader, before, by_code[entry.code], read.before_model, read.seconds_before_model))
        readings.append(_Reading(reader, entry.mode, by_code[entry.code], read.review, read.seconds))
    order = ["unassisted", before, *key.plan.modes]
    readings.sort(key=lambda one: (order.index(one.modality), key.plan.readers.index(one.reader), one.case.name))
    return readings, len(done), len(entries)


def _marks(reading: _Reading) -> Iterator[tuple[object, ...]]:
    # A row without a rating records the reading itself, so that a case not read is never taken for one not marked.
    yield *reading.cells, None, None, None, None
    for finding in reading.review.accepted:
        number = _lesion_hit(finding, reading.case)
        yield *reading.cells, number, finding.category, finding.lesion.zone, finding.lesion.sector


def _lesion_hit(finding: Finding, case: KeyedCase) -> int:
    """Zero for a false mark."""
    likeness = [0.0, *(affinity(finding.outline, lesion.outline, case.grid) for lesion in case.lesions)]
    return likeness.index(max(likeness))


def _truth(cases: list[KeyedCase]) -> Iterator[tuple[object, ...]]:
    for case in cases:
        yield from ((case.name, number, lesion.zone) for number, lesion in enumerate(case.lesions, 1))
        if not case.lesions:
            yield case.name, 0, None
