"""The interface of all methods, and the plainest of them: one graph on each voxel's features."""

from dataclasses import dataclass

import numpy as np

from ProstateCADLib.errors import InputError
from ProstateCADLib.grids import Array
from ProstateCADLib.models.model import Model
from ProstateCADLib.prediction.view import GlandView
from ProstateCADLib.progress import Progress, silent

Rows = Array | slice
EVERY_ROW = slice(None)
GRADES = ("none", "low", "high")


@dataclass(frozen=True)
class Scores:
    """Each array has an entry for every row of the view."""

    log_odds: Array
    """Before calibration."""
    box_sizes_mm: Array | None = None
    """The width and height of the lesion that the voxel would belong to."""
    grades: Array | None = None
    """Indices into `GRADES`."""


class Tabular:
    def __init__(self, model: Model) -> None:
        self.model, self.settings = model, model.card.preprocessing
        self.features = [str(name) for name in self.settings.get("features", ())]

    def score(self, view: GlandView, progress: Progress = silent) -> Scores:
        values = view.columns(self.features, progress)
        return Scores(view.smoothed(self.log_odds(view, EVERY_ROW, values)))

    def log_odds(self, view: GlandView, rows: Rows, values: Array) -> Array:
        """Of each of `rows` by itself, if its features were `values`."""
        return self.run(self.graph(view), values)[:, 0]

    def graph(self, view: GlandView) -> str:
        return f"{self.model.card.method}.onnx"

    def run(self, graph: str, values: Array, outputs: int = 1) -> Array:
        found = self.model.run(graph, values) if len(values) else np.zeros((0, outputs), np.float32)
        if np.shape(found) != (len(values), outputs):
            raise InputError(f'{graph} of the model "{self.model.card.name}" is of another method. Train it again.')
        return found
