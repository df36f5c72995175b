"""The figures of a map, of a training run and of sections on the T2W."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ProstateCADLib.evaluation.plots.canvas import literal, panels
from ProstateCADLib.grids import Array
from ProstateCADLib.pathology.squares import SQUARE_UM

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ProstateCADLib.pathology.annotations.regions import Region
    from ProstateCADLib.pathology.mri.lesions import Placed
    from ProstateCADLib.pathology.regression.maps import CancerMap

OUTLINE, HOLE, CAPSULE = "#0050ff", "#ffd000", "#00d0a0"
NOT_A_DEVICE = "For research; not a medical device."


def map_plot(result: CancerMap) -> Figure:
    """As the thesis's figure 4.5: the percentages, and the regions above the threshold."""
    squares = result.squares
    width, height = np.array(squares.picture.size) * squares.picture_pixel_um / 1000
    figure, (left, right) = panels(2, size=(6, 1 + 5 * float(np.clip(height / width, 0.4, 1.4))))
    grid = squares.on_grid(result.percent)
    left.imshow(squares.picture.convert("L"), cmap="gray", vmin=0, vmax=255, extent=(0, width, height, 0))
    across, down = np.array(grid.shape[::-1]) * SQUARE_UM / 1000
    shown = left.imshow(grid, vmin=0, vmax=max(50, result.percent.max()), alpha=0.75, extent=(0, across, down, 0))
    figure.colorbar(shown, ax=left, shrink=0.7, label="Malignant epithelium (%)")
    right.imshow(squares.picture, extent=(0, width, height, 0))
    _draw(right, result.regions(), 1 / 1000)
    above = f"{result.cancer_area_mm2:g} mm² at or above {result.threshold_percent:.3g}%"
    for axes, title in ((left, literal(squares.name)), (right, above)):
        axes.set(title=title, xlim=(0, width), ylim=(height, 0), xlabel="mm")
    figure.supxlabel(literal(f"Model {result.model}, {result.feature_set} features. {NOT_A_DEVICE}"), fontsize="small")
    return figure


def cross_validation_plot(graded_percent: Array, held_out_percent: Mapping[str, Array]) -> Figure:
    """As the thesis's figure 4.3."""
    figure, all_axes = panels(len(held_out_percent), across=2, size=(4, 4))
    top = 1.05 * max(graded_percent.max(), *(values.max() for values in held_out_percent.values()))
    for axes, (name, values) in zip(all_axes, held_out_percent.items(), strict=True):
        axes.plot([0, top], [0, top], color="0.8", linewidth=0.8)
        axes.scatter(graded_percent, values, 10, alpha=0.6)
        axes.set(title=name, xlabel="Graded malignant epithelium (%)", ylabel="Predicted, slide held out (%)")
    return figure


def sections_plot(placed: Sequence[Placed]) -> Figure:
    """For each section: as it was warped, and its cancer on the T2W."""
    figure, all_axes = panels(2 * len(placed), across=2 if len(placed) < 3 else 4, size=(4, 3.8))
    for one, left, right in zip(placed, all_axes[::2], all_axes[1::2], strict=True):
        left.imshow(one.picture)
        right.imshow(one.t2w, cmap="gray", vmin=0, vmax=np.percentile(one.t2w, 99.5))
        for axes in (left, right):
            for mask, colour in ((one.gland, CAPSULE), (one.grades > 0, OUTLINE if axes is left else HOLE)):
                if mask.any():
                    axes.contour(mask, [0.5], colors=colour, linewidths=1.2)
            axes.set_axis_off()
        for text, x in (("R", 0.02), ("L", 0.95)):
            right.text(x, 0.5, text, color="white", transform=right.transAxes)
        left.set_title(literal(one.name), fontsize="medium")
        right.set_title(f"Slice {one.slice_index}", fontsize="medium")
    return figure


def _draw(axes: Axes, regions: Sequence[Region], scale: float) -> None:
    for region in regions:
        for index, ring in enumerate(region.rings):
            axes.fill(*ring.T * scale, fill=False, edgecolor=HOLE if index else OUTLINE, linewidth=1.5)
