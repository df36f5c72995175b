"""Steps whose results are files: the export of the scene's result, and a batch."""

import functools
import itertools
import re
from pathlib import Path
from typing import Any

from ProstateCADLib.errors import InputError
from ProstateCADLib.logic.main_job import origin_of
from ProstateCADLib.logic.results import Results
from ProstateCADLib.logic.steps import Step
from ProstateCADLib.logic.tasks import studies
from ProstateCADLib.outputs import check_free


def export_step(folder: Path | str, *, overwrite: bool = False, **options: Any) -> Step[list[str]]:
    """What `prostatecad analyze` writes. Gives the names in the folder; "dicom" needs the study's DICOM files."""
    results, folder = Results.required(), Path(folder).expanduser().absolute()
    if results.is_stale:
        raise InputError("The outlines or images were changed after the analysis. Update the result, then export it.")
    check_free(folder, overwrite=overwrite, folder=True)
    task = functools.partial(studies.export, results.analysis(), origin_of(results), folder, overwrite=overwrite)
    return Step("export", functools.partial(task, **options), list, writes_files=True)


def batch_step(cohort: Path | str, output: Path | str, **options: Any) -> Step[Any]:
    """`options` are those of `service.batch.run.run_batch`."""
    folders = (Path(folder).expanduser().absolute() for folder in (cohort, output))
    task = functools.partial(studies.batch, *folders, **options)
    return Step("batch", task, lambda report: report, writes_files=True, starts_workers=True)


def unused_folder(parent: Path, name: str) -> Path:
    """A new folder in `parent`, called after `name` as far as every file system allows."""
    stem = re.sub(r"[^\w\- ]+", "_", name)[:80].strip()
    candidates = (parent / (stem + f" {number}" * (number > 1)) for number in itertools.count(1))
    return next(folder for folder in candidates if not folder.exists())
