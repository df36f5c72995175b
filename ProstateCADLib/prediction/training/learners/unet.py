"""A small 3D U-Net on the T2W, the ADC, the high b-value image and the zones."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import torch
from torch.nn import functional

from ProstateCADLib.grids import image_like, resample_labels, to_array
from ProstateCADLib.models.model import Model
from ProstateCADLib.prediction.methods.network import GRAPH, network_input
from ProstateCADLib.prediction.names import CHANNELS
from ProstateCADLib.prediction.training.examples import Example, Labelled
from ProstateCADLib.prediction.training.labels import UNSURE, is_significant
from ProstateCADLib.prediction.training.learners.base import Learner, Settings
from ProstateCADLib.prediction.window import Window
from ProstateCADLib.progress import Progress
from ProstateCADLib.segmentation.training.fit import DEVICE, fit
from ProstateCADLib.segmentation.training.unet import UNet

WINDOW = Window(CHANNELS, (96, 96, 32), (1.0, 1.0, 3.0), "median")
WIDTHS = (12, 24, 32, 48)
PATCH_ZYX, BATCH = ((16, 64, 64), 16) if DEVICE == "cuda" else ((8, 32, 32), 6)
IMAGE_CHANNELS = 3


class UnetLearner(Learner):
    method = "unet"
    is_slow = True
    minutes = 60.0

    def prepare(self, labelled: Labelled, maps: Sequence[str]) -> None:
        """The input, and labels that are -1 wherever nothing is to be learnt."""
        view, block = labelled.view, labelled.view.window(WINDOW)
        known = (view.inside & (labelled.grades != UNSURE)) * (1 + is_significant(labelled.grades))
        labels = to_array(resample_labels(image_like(known.astype(np.uint8), view.grid), block)).astype(np.int8) - 1
        labelled.extras[self.method] = network_input(block).astype(np.float16), labels

    def tune(self, examples: Sequence[Example], seconds: float, progress: Progress) -> Settings:
        return Settings({"seconds": round(seconds, 1), "device": DEVICE})

    def fit(self, examples: Sequence[Example], settings: Settings, progress: Progress) -> Model:
        torch.manual_seed(0)
        random, network = np.random.default_rng(0), UNet(len(CHANNELS), 1, WIDTHS).to(DEVICE)
        with_cancer = [example for example in examples if example.cancer.any()]

        def batch() -> tuple[torch.Tensor, torch.Tensor]:
            """Half of the patches lie on a lesion."""
            drawn = [pool[int(random.integers(len(pool)))] for pool in (examples, with_cancer) * (BATCH // 2)]
            patches = [self._patch(example, n % 2, random) for n, example in enumerate(drawn)]
            images, labels = map(torch.stack, zip(*patches, strict=True))
            return images.to(DEVICE), labels.to(DEVICE)

        optimiser = torch.optim.AdamW(network.parameters(), 3e-3, weight_decay=0.05, fused=True)
        fit(network, [optimiser], batch, _loss, max(settings.reported["seconds"], 0.1), progress)
        return self.model({GRAPH: network.graph()}, window=asdict(WINDOW), output="logits")

    def _patch(self, example: Example, least: int, random: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
        """Near a voxel whose label is at least `least`; mirrored, and with another scanner's contrast and noise."""
        images, labels = example.load().extras[self.method]
        places = np.flatnonzero(labels >= min(least, labels.max()))
        middle = np.unravel_index(random.choice(places), labels.shape) + random.uniform(-0.3, 0.3, 3) * PATCH_ZYX
        corner = (middle - np.array(PATCH_ZYX) / 2).astype(int).clip(0, np.subtract(labels.shape, PATCH_ZYX))
        box = tuple(slice(start, start + size) for start, size in zip(corner, PATCH_ZYX, strict=True))
        images, labels = np.array(images[:, *box], np.float32), np.array(labels[box])
        gain, noise = random.uniform(0.85, 1.15, (IMAGE_CHANNELS, 1, 1, 1)), random.uniform(0, 0.08)
        images[:IMAGE_CHANNELS] = images[:IMAGE_CHANNELS] * gain + random.normal(0, noise, (IMAGE_CHANNELS, *PATCH_ZYX))
        step = random.choice((1, -1))
        return torch.tensor(images[..., ::step].copy()), torch.tensor(labels[..., ::step].copy())


def _loss(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """Cross-entropy plus Dice, over the searched voxels."""
    logits, cancer = logits[:, 0].float()[labels >= 0], labels[labels >= 0].float()
    dice = (2 * (logits.sigmoid() * cancer).sum() + 1) / (logits.sigmoid().sum() + cancer.sum() + 1)
    return functional.binary_cross_entropy_with_logits(logits, cancer) + 1 - dice
