"""What the zone network minimises."""

import torch
from torch.nn import functional

from ProstateCADLib.segmentation.training.patches import GLAND_ONLY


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
