"""Radiomic features of regions, and as maps."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.logic.masks import paint
from ProstateCADLib.progress import Progress

if TYPE_CHECKING:
    from ProstateCADLib.features.settings import RadiomicsSettings


def of_regions(
    image: sitk.Image, masks: Mapping[str, sitk.Image], progress: Progress, **settings: Any
) -> tuple[dict[str, Mapping[str, float]], list[str]]:
    """Values by region name and feature, and warnings. Regions may overlap, so each is measured by itself."""
    from ProstateCADLib.features.regions import region_features

    chosen, values, warnings = _settings(**settings), {}, []
    for done, (name, mask) in enumerate(masks.items()):
        progress(done / len(masks), f"Measuring {name}")
        if not sitk.GetArrayViewFromImage(placed := paint([(1, mask)], image)).any():
            warnings.append(f"{name} lies outside the image, or between its voxels.")
            continue
        (region,) = region_features(image, placed, chosen)
        values[name] = region.values
        warnings += [warning.replace("Label 1", name) for warning in region.warnings]
    return values, list(dict.fromkeys(warnings))


def of_voxels(
    image: sitk.Image, mask: sitk.Image, progress: Progress, **settings: Any
) -> tuple[dict[str, sitk.Image], dict[str, Any]]:
    """Maps cropped to the mask and NaN outside it, and a record."""
    from ProstateCADLib.features.voxels import voxel_features

    found = voxel_features(image, mask, _settings(**settings).changed(outside_value=np.nan), progress=progress).cropped(
        1
    )
    described = {}
    for name, values in zip(found.names, found.values.T, strict=True):
        known = values[np.isfinite(values)]
        low, median, high = np.percentile(known, [1, 50, 99]).tolist() if known.size else (0, None, 1)
        described[name] = {"unit": "", "window": (low, max(high, low + 1e-6)), "median": median}
    return {name: found.image(name) for name in found.names}, {"maps": described, "warnings": found.warnings}


def _settings(parameter_file: Path | str | None = None, **changes: Any) -> "RadiomicsSettings":
    from ProstateCADLib.features.parameter_file import read_parameter_file
    from ProstateCADLib.features.settings import RadiomicsSettings

    settings = read_parameter_file(Path(parameter_file)) if parameter_file else RadiomicsSettings()
    return settings.changed(**changes | {"label": None})
