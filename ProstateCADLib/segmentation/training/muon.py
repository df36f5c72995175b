"""Muon (Jordan et al. 2024) for convolutions that a normalisation follows."""

from typing import Any

import torch

MOMENTUM = 0.9
NEWTON_SCHULZ, ITERATIONS = (3.4445, -4.7750, 2.0315), 5


class Muon(torch.optim.Optimizer):
    """Steps along the orthogonalised momentum. Each weight keeps its length, and `lr` is a share of that length.

    PyTorch's own takes matrices only.
    """

    def __init__(self, groups: list[dict[str, Any]]) -> None:
        super().__init__(groups, {})
        for group in self.param_groups:
            for weight in group["params"]:
                self.state[weight]["momentum"] = torch.zeros_like(weight)

    def step(self) -> None:
        with torch.no_grad():
            for group in self.param_groups:
                for weight in group["params"]:
                    momentum = self.state[weight]["momentum"].lerp_(weight.grad, 1 - MOMENTUM)
                    ahead = weight.grad.lerp(momentum, MOMENTUM).movedim(1, -1)  # the order in memory
                    direction = orthogonalised(ahead.flatten(1)).reshape(ahead.shape).movedim(-1, 1)
                    length = weight.norm()
                    weight.sub_(direction * (group["lr"] * length / (direction.norm() + 1e-12)))
                    weight.mul_(length / weight.norm())


def orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """The same singular vectors, with singular values near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    # Iterating on the small Gram matrix touches the wide one only twice.
    gram = matrix @ matrix.T
    total = identity = torch.eye(len(gram), device=gram.device)
    linear, cubic, quintic = NEWTON_SCHULZ
    for _ in range(ITERATIONS):
        factor = linear * identity + cubic * gram + quintic * gram @ gram
        total, gram = factor @ total, factor @ gram @ factor
    return total @ matrix
