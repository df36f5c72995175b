"""From a labelled cohort to a zones model."""

from collections.abc import Sequence
from functools import partial

import SimpleITK as sitk
import torch

from ProstateCADLib.errors import InputError
from ProstateCADLib.grids import to_array
from ProstateCADLib.models.card import Card
from ProstateCADLib.models.model import Model
from ProstateCADLib.progress import Progress, portion, silent
from ProstateCADLib.segmentation.atlas.cohort import label_file, read_t2w
from ProstateCADLib.segmentation.network_input import GRAPH, SPACING_MM
from ProstateCADLib.segmentation.training.fit import DEVICE, fit, loss_of, zone_batch
from ProstateCADLib.segmentation.training.patches import GLAND_ONLY, Example, example_of
from ProstateCADLib.segmentation.training.unet import UNet, from_onnx, to_onnx
from ProstateCADLib.study.cohort import Case
from ProstateCADLib.study.masks import read_mask, read_zones


def train_zones(
    cases: Sequence[Case], *, minutes: float, start_from: Model | None = None, progress: Progress = silent
) -> Model:
    """Train on the cases that are not held out. Each needs `zones` or `gland`, and at least one needs `zones`."""
    cases = [case for case in cases if not case.held_out]
    if not any(case.label_file("zones") for case in cases):
        raise InputError("No training case has a zones label. Put zones.nii.gz beside the T2W of at least one.")
    if start_from and start_from.card.method != "zones":
        raise InputError(f'Training cannot go on from "{start_from.card.name}", which is not a zones model.')
    examples = []
    for index, case in enumerate(cases):
        progress(0.02 * index / len(cases), "Reading the cases")
        examples.append(_example(case))
    torch.manual_seed(0)
    network = from_onnx(start_from.graphs[GRAPH]) if start_from else UNet()
    batch, step = partial(zone_batch, examples), portion(progress, 0.02, 1)
    patches = fit(network, batch, loss_of, minutes * 60, step, trained=start_from is not None)
    training = {"patients": len({case.patient for case in cases}), "patches": patches, "device": DEVICE}
    earlier = {"started_from": start_from.card.training} if start_from else {}
    card = Card("zones", "zones", ["t2w"], {"spacing_mm": list(SPACING_MM)}, training=training | earlier)
    return Model(card, {GRAPH: to_onnx(network)})


def _example(case: Case) -> Example:
    file, t2w = label_file(case), read_t2w(case)
    labels = read_zones(file, t2w) if case.label_file("zones") else (read_mask(file, t2w) > 0) * GLAND_ONLY
    if not to_array(labels).any():
        raise InputError(f"{file} is empty. Draw the gland, or remove the case.")
    return example_of(t2w, sitk.Cast(labels, sitk.sitkUInt8), DEVICE)
