"""Maki's boosted forest: a model for each field strength."""

from ProstateCADLib.prediction.methods.tabular import Tabular
from ProstateCADLib.prediction.view import GlandView


class BoostedForest(Tabular):
    def graph(self, view: GlandView) -> str:
        """That for all scanners, unless the study's field strength has its own."""
        own = graph_name(nominal_t(view.field_strength_t))
        return own if own in self.model.graphs else graph_name(None)


def graph_name(field_strength_t: float | None) -> str:
    return f"boosted-forest-{field_strength_t:g}T.onnx" if field_strength_t else "boosted-forest.onnx"


def nominal_t(field_strength_t: float | None) -> float | None:
    """Some 3 T scanners state 2.89."""
    return max(round(field_strength_t * 2) / 2, 0.5) if field_strength_t else None
