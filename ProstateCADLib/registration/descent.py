"""The gradient optimiser: limited-memory BFGS whose steps are measured and bounded in millimetres."""

from collections import deque
from collections.abc import Callable

import numpy as np

from ProstateCADLib.grids import Array

Cost = Callable[[Array], tuple[float, Array]]
"""Parameters in; the value and its gradient out."""


def descend(
    cost: Cost,
    start: Array,
    newton_step: Callable[[Array], Array],
    *,
    longest_step_mm: float,
    tolerance_mm: float,
    iterations: int = 40,
) -> Array:
    """The nearest minimum. `newton_step` multiplies by an estimate of the inverse Hessian, right up to a factor."""
    position = start
    value, gradient = cost(position)
    history: deque[tuple[Array, Array]] = deque(maxlen=10)
    for _ in range(iterations):
        step = -_curved(gradient, history, newton_step)
        length = np.abs(step).max()
        if length > longest_step_mm or (not history and length > 0):
            step *= longest_step_mm / length * (1 if history else 0.25)
        while True:
            if np.abs(step).max() < tolerance_mm:
                return position
            new_value, new_gradient = cost(position + step)
            if new_value <= value + 1e-4 * (gradient @ step):
                break
            step *= 0.4
        if step @ (new_gradient - gradient) > 0:
            history.append((step, new_gradient - gradient))
        position, value, gradient = position + step, new_value, new_gradient
    return position


def _curved(gradient: Array, history: deque[tuple[Array, Array]], newton_step: Callable[[Array], Array]) -> Array:
    """Nocedal's two-loop recursion."""
    direction, shares = gradient.copy(), []
    for step, change in reversed(history):
        shares.append(step @ direction / (step @ change))
        direction -= shares[-1] * change
    direction = newton_step(direction)
    if history:
        step, change = history[-1]
        direction *= step @ change / (change @ newton_step(change))
    for (step, change), share in zip(history, reversed(shares), strict=True):
        direction += (share - change @ direction / (step @ change)) * step
    return direction
