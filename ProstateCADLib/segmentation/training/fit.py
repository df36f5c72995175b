"""The training loop of both networks, with the zone network's batches and loss."""

import math
import time
from collections.abc import Callable, Sequence

import torch
from torch.nn import functional

from ProstateCADLib.progress import Progress
from ProstateCADLib.segmentation.training.patches import GLAND_ONLY, Example, random_patch
from ProstateCADLib.segmentation.training.unet import UNet

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
PATCH_ZYX, BATCH = ((24, 144, 144), 8) if DEVICE == "cuda" else ((16, 112, 112), 2)
WARM_UP_SHARE = 0.04


def zone_batch(examples: Sequence[Example]) -> tuple[torch.Tensor, torch.Tensor]:
    patches = [random_patch(examples[index], PATCH_ZYX) for index in torch.randint(len(examples), (BATCH,))]
    images, labels = map(torch.stack, zip(*patches, strict=True))
    return images[:, None], labels


def fit(
    network: UNet,
    batch: Callable[[], tuple[torch.Tensor, torch.Tensor]],
    criterion: Callable[[torch.Tensor, torch.Tensor], torch.Tensor],
    seconds: float,
    progress: Progress,
    *,
    trained: bool = False,
) -> int:
    """Train in place until the time is up, on a cosine schedule; returns the number of patches seen."""
    # A network that is already trained keeps its normalisation statistics, and takes smaller steps.
    network.to(DEVICE, memory_format=torch.channels_last_3d).train(not trained)
    learning_rate = 4e-4 if trained else 3e-3
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    start, seen, mean_loss = time.monotonic(), 0, 0.0
    while (done := (time.monotonic() - start) / seconds) < 1:
        schedule = min(done / WARM_UP_SHARE, (1 + math.cos(math.pi * done)) / 2)
        optimiser.param_groups[0]["lr"] = learning_rate * schedule
        images, labels = batch()
        with torch.autocast(DEVICE, torch.bfloat16, enabled=DEVICE == "cuda"):
            logits = network(images.contiguous(memory_format=torch.channels_last_3d))
        loss = criterion(logits, labels)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        seen += len(images)
        mean_loss += (loss.item() - mean_loss) * max(len(images) / seen, 0.005)
        progress(done, f"{seen} patches, loss {mean_loss:.3f}")
    return seen


def loss_of(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """Cross-entropy plus Dice. Where only the gland is drawn, either zone is right."""
    log_p = logits.float().log_softmax(1)
    log_p = torch.cat([log_p, log_p[:, 1:].logsumexp(1, keepdim=True)], 1)
    p = log_p.exp() * (labels >= 0)[:, None]
    zonal = (labels != GLAND_ONLY).flatten(1).all(1).view(-1, 1, 1, 1)
    pairs = [(p[:, GLAND_ONLY], labels > 0), (p[:, 1] * zonal, labels == 1), (p[:, 2] * zonal, labels == 2)]
    dice = sum((2 * (found * drawn).sum() + 1) / (found.sum() + drawn.sum() + 1) for found, drawn in pairs) / 3
    cross_entropy = functional.nll_loss(log_p, labels, ignore_index=-1, reduction="sum") / (labels >= 0).sum().clamp(1)
    return cross_entropy + 1 - dice
