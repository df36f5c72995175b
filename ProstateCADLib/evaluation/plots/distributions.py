"""Box plots and confusion matrices."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ProstateCADLib.evaluation.plots.canvas import COLOURS, MAX_PANELS, literal, panels
from ProstateCADLib.grids import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def box_plots(variables: Mapping[str, Mapping[str, Sequence[float]]]) -> Figure:
    """A panel for each title, with Tukey's box for each group."""
    shown = list(variables.items())[:MAX_PANELS]
    order = list(dict.fromkeys(name for _, groups in shown for name in groups))
    width = max(3.2, 0.8 * max(len(groups) for _, groups in shown))
    figure, all_axes = panels(len(shown), across=3 if len(shown) % 3 == 0 else 4, size=(width, 3.4))
    for axes, (title, groups) in zip(all_axes, shown, strict=True):
        names = [literal(name) for name in groups]
        boxes = axes.boxplot(
            list(groups.values()), tick_labels=names, widths=0.55, patch_artist=True, medianprops={"color": "black"}
        )
        for name, box in zip(groups, boxes["boxes"], strict=True):
            box.set_facecolor((COLOURS[order.index(name) % len(COLOURS)], 0.45))
        if max(map(len, names)) > 9:
            axes.set_xticklabels(names, rotation=25, ha="right")
        axes.set_title(literal(title), fontsize="medium")
    return figure


def confusion_plot(categories: Sequence[str], counts: Array, down: str, across: str) -> Figure:
    figure, (axes,) = panels()
    axes.imshow(counts, cmap="Blues", vmin=0)
    for (row, column), count in np.ndenumerate(counts):
        axes.text(column, row, str(count), ha="center", va="center", color="w" if count > 0.6 * counts.max() else "k")
    names = [literal(name) for name in categories]
    axes.set_xticks(range(len(names)), names)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel=literal(across), ylabel=literal(down))
    return figure
