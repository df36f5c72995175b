"""review.json: a Review as one file, outlines included."""

import math
from pathlib import Path

from ProstateCADLib.errors import InputError
from ProstateCADLib.review.model import Review
from ProstateCADLib.review.records import read_record, record_from_json, record_to_json, write_record

FORMAT_VERSION = 1
FILE_NAME = "review.json"


def review_to_json(review: Review) -> str:
    return record_to_json(review, FORMAT_VERSION)


def review_from_json(text: str, name: str = "The review") -> Review:
    return sound(record_from_json(Review, text, FORMAT_VERSION, name), name)


def read_review(path: Path | str) -> Review:
    return sound(read_record(Review, Path(path), FORMAT_VERSION), str(path))


def write_review(review: Review, path: Path | str, *, overwrite: bool = False) -> None:
    write_record(review, Path(path), FORMAT_VERSION, overwrite=overwrite)


def sound(review: Review, name: str) -> Review:
    """Refuse outlines that do not fit the grid, and lesions that share a number."""
    outlines = [finding.outline for finding in review.findings]
    outlines += [finding.original.outline for finding in review.findings if finding.original]
    outlines += [lesion.outline for lesion in review.prior.lesions] if review.prior else []
    voxels, numbers = math.prod(review.grid.size), [finding.number for finding in review.findings]
    for starts, lengths in ((outline.starts, outline.lengths) for outline in outlines):
        fits = len(starts) == len(lengths) > 0 and all(
            0 <= start < start + length <= end
            for start, length, end in zip(starts, lengths, (*starts[1:], voxels), strict=False)
        )
        if not fits:
            raise InputError(f"{name} is damaged: an outline does not fit its image. Restore a copy.")
    if len(set(numbers)) < len(numbers) or not all(0 < number < 256 for number in numbers):
        raise InputError(f"{name} is damaged: its lesions are not numbered apart, from 1 to 255. Restore a copy.")
    return review
