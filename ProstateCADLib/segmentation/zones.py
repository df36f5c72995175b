"""The gland and its zones, found in a T2W or given by the user."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.errors import InputError
from ProstateCADLib.grids import resample_labels, to_array, voxel_volume_ml
from ProstateCADLib.models.model import Model, shipped_model
from ProstateCADLib.progress import Progress, silent
from ProstateCADLib.segmentation.network import outline
from ProstateCADLib.segmentation.plausibility import Doubt, doubts_about

PERIPHERAL, TRANSITION = 1, 2


@dataclass(frozen=True)
class Zones:
    labels: sitk.Image
    """On the T2W's grid: 0 outside, 1 peripheral, 2 transition and central."""
    source: str
    warnings: tuple[str, ...]

    @property
    def gland(self) -> sitk.Image:
        mask: sitk.Image = self.labels > 0
        return mask

    @property
    def gland_volume_ml(self) -> float:
        return int(np.count_nonzero(to_array(self.labels))) * voxel_volume_ml(self.labels)


def segment_zones(t2w: sitk.Image, *, model: Model | None = None, progress: Progress = silent) -> Zones:
    """Outline the zones in an axial T2W. An image without a prostate is an error, never an empty mask."""
    model = model or shipped_model("zones")
    if model.card.method != "zones":
        raise InputError(f'The model "{model.card.name}" does not outline zones: its method is {model.card.method}.')
    found = outline(t2w, model, progress)
    doubts = doubts_about(found.labels, found.confidence)
    if fatal := [doubt.cause for doubt in doubts if doubt.fatal]:
        raise InputError(
            f"No prostate was found in the T2W: {fatal[0]}. Check that it is an axial T2-weighted image of the "
            "prostate, or give your own outline with --zones."
        )
    return Zones(found.labels, model.label, _review(doubts))


def given_zones(labels: sitk.Image, t2w: sitk.Image) -> Zones:
    """The user's own outline, placed on the T2W by position."""
    values = set(np.unique(to_array(labels)).tolist())
    if not values <= {0, PERIPHERAL, TRANSITION} or TRANSITION not in values:
        raise InputError(
            f"The given zones hold the values {sorted(values)[:6]}. "
            "Use 1 for the peripheral zone, 2 for the transition and central zones, and 0 elsewhere."
        )
    on_grid = resample_labels(sitk.Cast(labels, sitk.sitkUInt8), t2w)
    if not to_array(on_grid).any():
        raise InputError("The given zones lie outside the T2W. Check that they belong to this study.")
    # The user has seen the gland, so even an odd outline stands.
    return Zones(on_grid, "given by the user", _review(doubts_about(on_grid)))


def _review(doubts: list[Doubt]) -> tuple[str, ...]:
    causes = " and ".join(doubt.cause for doubt in doubts)
    return (f"Review the gland before relying on the result: {causes}.",) if doubts else ()
