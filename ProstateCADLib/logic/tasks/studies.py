"""The tasks of the ProstateCAD module."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.analysis import Analysis
from ProstateCADLib.grids import Box, bounding_box, resample_labels, to_array
from ProstateCADLib.logic.tasks.sources import Origin, Source, on_disk
from ProstateCADLib.progress import Progress, portion
from ProstateCADLib.study.study import Dce, Study

if TYPE_CHECKING:
    from ProstateCADLib.service.batch.run import BatchReport

EARLY_SHARE = 0.5
"""Of the gland's whole enhancement. Cancers, which enhance first, stand out most about then."""


def analyze_source(source: Source | Study | Origin, **options: Any) -> Analysis:
    from ProstateCADLib.pipeline import analyze

    if isinstance(source, Study):
        return analyze(source, **options)
    if isinstance(source, Origin):
        analysis = analyze_source(source.source, **options | {"overrides": source.overrides})
        source.check(analysis.t2w)
        return analysis
    with on_disk(source) as path:
        return replace(analyze(path, **options), source=None)  # the scene keeps no identity


def inspect_source(source: Source, overrides: Mapping[str, str], progress: Progress) -> dict[str, Any]:
    from ProstateCADLib.quality.inspection import inspect_study

    with on_disk(source) as path:
        return asdict(inspect_study(path, overrides=overrides, progress=progress))


def read_other_planes(origin: Origin, gland: sitk.Image, progress: Progress) -> dict[str, tuple[sitk.Image, float]]:
    """The latest sagittal and coronal T2W of the examination that was analysed, each with its white level."""
    from ProstateCADLib.study.inventory import open_inventory
    from ProstateCADLib.study.picks import Pick
    from ProstateCADLib.study.reader import load_selection
    from ProstateCADLib.study.selection import select
    from ProstateCADLib.study.series import Kind

    with on_disk(origin.source) as path, open_inventory(path, portion(progress, 0, 0.7)) as inventory:
        selection = select(inventory, ("t2w",), origin.overrides)
        origin.check(load_selection(selection, portion(progress, 0.7, 0.9)).t2w)
        usable = [one for one in selection.exam if one.kind is Kind.T2W and one.volumes and not one.fault]
        latest = {one.grid.plane: one for one in sorted(usable, key=lambda one: one.order)}
        images = {
            plane: Pick(((one, one.volumes[0]),), "").image() for plane, one in latest.items() if plane != "axial"
        }
    return {plane: (image, _white(image, _near(gland, image))) for plane, image in images.items()}


def read_dce(origin: Origin, gland: sitk.Image, progress: Progress) -> tuple[Dce, int, float] | None:
    """The series, its early enhanced phase, and a white level that suits all phases."""
    dce = origin.read(("dce",), progress).dce
    if dce is None:
        return None
    near = _near(gland, dce.phases[0])
    means = np.array([sitk.GetArrayViewFromImage(phase)[near].mean() for phase in dce.phases])
    rise = means - means[0]
    return dce, int(np.argmax(rise >= EARLY_SHARE * rise.max())), _white(dce.phases[rise.argmax()], near)


def export(analysis: Analysis, origin: Origin | None, folder: Path, progress: Progress, **options: Any) -> list[str]:
    from ProstateCADLib.export.results import RESULT_NAMES, write_results
    from ProstateCADLib.outputs import check_apart

    if origin:
        if isinstance(origin.source, Path):
            check_apart(folder, origin.source)
        analysis = replace(analysis, source=origin.read((), portion(progress, 0, 0.3)).source)
    progress(0.3, "Writing the report and the images")
    write_results(analysis, folder, **options)
    return [name for name in RESULT_NAMES if (folder / name).exists()]


def batch(cohort: Path, output: Path, **options: Any) -> "BatchReport":
    from ProstateCADLib.service.batch.run import run_batch

    return run_batch(cohort, output, **options)


def _near(gland: sitk.Image, image: sitk.Image) -> Box:
    """The gland and the fat around it, or the whole of an image that misses the gland."""
    inside = to_array(resample_labels(gland, image))
    return bounding_box(inside) if inside.any() else ()


def _white(image: sitk.Image, near: Box) -> float:
    return 1.1 * float(np.percentile(sitk.GetArrayViewFromImage(image)[near], 99))
