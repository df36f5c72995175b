"""Figures of a reader study."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ProstateCADLib.evaluation.plots.canvas import COLOURS, MAX_PANELS, literal, panels, unit_square
from ProstateCADLib.evaluation.plots.curves import ROC_AXES, WAFROC_AXES
from ProstateCADLib.evaluation.readers.merit import contest, mean_curve
from ProstateCADLib.evaluation.readers.performance import Performance
from ProstateCADLib.evaluation.readers.study import ReaderStudy

if TYPE_CHECKING:
    from matplotlib.figure import Figure

AXES = {"roc": ROC_AXES, "wafroc": WAFROC_AXES}


def mean_curve_plot(study: ReaderStudy, merit: str) -> Figure:
    figure, (axes,) = panels()
    for modality, name in enumerate(study.modalities):
        readers = np.flatnonzero(study.took_part[modality]).tolist()
        across, up = mean_curve([contest(study, merit, modality, reader) for reader in readers])
        axes.plot(across, up, label=f"{literal(name)}, area {np.trapezoid(up, across):.3f}")
    unit_square(axes, *AXES[merit], diagonal=merit == "roc")
    axes.set_title(f"{'ROC' if merit == 'roc' else 'wAFROC'}, mean of readers")
    axes.legend(loc="lower right", title="Modality", fontsize="small")
    return figure


def reader_curves_plot(study: ReaderStudy) -> Figure:
    """Each reader's ROC, with a dot at the sensitivity and specificity of the decision to biopsy."""
    figure, all_axes = panels(min(len(study.readers), MAX_PANELS), size=(3.4, 3.3))
    for reader, axes in enumerate(all_axes):
        for modality in np.flatnonzero(study.took_part[:, reader]).tolist():
            across, up = contest(study, "roc", modality, reader).curve()
            colour = COLOURS[modality % len(COLOURS)]
            label = f"{literal(study.modalities[modality])}, AUC {np.trapezoid(up, across):.3f}"
            axes.plot(across, up, color=colour, label=label)
            if study.biopsy is not None:
                decided = [study.biopsy[modality, reader, kind] for kind in (~study.truth, study.truth)]
                if all(np.isfinite(part).any() for part in decided):
                    axes.plot(*map(np.nanmean, decided), "o", color=colour)
        unit_square(axes, *AXES["roc"])
        axes.set_title(f"Reader {literal(study.readers[reader])}")
        axes.legend(loc="lower right", fontsize="small")
    if study.biopsy is not None:
        figure.suptitle("Dots: the decision to biopsy")
    return figure


def threshold_plot(rows: Sequence[Performance]) -> Figure:
    """A row of panels for each measure and zone, and a column for each level of experience."""
    lines = list(dict.fromkeys((row.level, row.measure, row.zone) for row in rows))
    groups = list(dict.fromkeys(row.experience for row in rows))
    cells = [(line, group) for line in lines for group in groups][:MAX_PANELS]
    figure, all_axes = panels(len(cells), across=len(groups) if len(groups) > 1 else 3, size=(3.6, 3.1))
    for axes, ((level, measure, zone), group) in zip(all_axes, cells, strict=True):
        shown = [
            row for row in rows if (row.level, row.measure, row.zone, row.experience) == (level, measure, zone, group)
        ]
        for name in rows[0].by_modality:
            points = [(row.threshold, *vars(one).values()) for row in shown if (one := row.by_modality[name])]
            threshold, value, low, high = np.array(points, float).reshape(-1, 4).T
            (line,) = axes.plot(threshold, value, marker="o", markersize=4, label=literal(name))
            axes.fill_between(threshold, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
        axes.set_xticks(sorted({row.threshold or 0 for row in rows}))
        axes.set(ylim=(0, 1.02), xlabel="Rating at least", ylabel=f"{level.capitalize()} {measure}")
        readers = "All readers" if group == "all" else f"Experience: {group}"
        axes.set_title(literal(readers if zone == "all" else f"{readers}, {zone}"), fontsize="medium")
    all_axes[0].legend(title="Modality", fontsize="small")
    return figure
