"""The training loop of the zone and lesion networks."""

import math
import time
from collections.abc import Callable, Sequence

import torch

from ProstateCADLib.progress import Progress

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
WARM_UP_SHARE = 0.04


def fit(
    network: torch.nn.Module,
    optimisers: Sequence[torch.optim.Optimizer],
    batch: Callable[[], tuple[torch.Tensor, torch.Tensor]],
    criterion: Callable[[torch.Tensor, torch.Tensor], torch.Tensor],
    seconds: float,
    progress: Progress,
    *,
    bfloat16: bool = DEVICE == "cuda",
    settled_from: float = 1.0,
) -> int:
    """Train in place until the time is up, on a cosine schedule; returns the number of patches seen.

    From the share `settled_from` of the time on, the normalisation's statistics are fixed, as they are in use.
    """
    rates = [(group, group["lr"]) for optimiser in optimisers for group in optimiser.param_groups]
    start, seen, mean_loss = time.monotonic(), 0, 0.0
    while (done := (time.monotonic() - start) / seconds) < 1:
        for group, rate in rates:
            group["lr"] = rate * min(done / WARM_UP_SHARE, (1 + math.cos(math.pi * done)) / 2)
        images, labels = batch()
        with torch.autocast(DEVICE, torch.bfloat16, enabled=bfloat16):
            logits = network.train(done < settled_from)(images)
        loss = criterion(logits, labels)
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        for optimiser in optimisers:
            optimiser.step()
        seen += len(images)
        mean_loss += (loss.item() - mean_loss) * max(len(images) / seen, 0.005)
        progress(done, f"{seen} patches, loss {mean_loss:.3f}")
    return seen
