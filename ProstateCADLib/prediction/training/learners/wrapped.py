"""A user's own ONNX network. The cohort only calibrates it, sets its thresholds and measures it."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from ProstateCADLib.errors import InputError
from ProstateCADLib.models.model import MAX_MODEL_BYTES, Model
from ProstateCADLib.prediction.methods.network import GRAPH, Network
from ProstateCADLib.prediction.training.examples import Example, Labelled
from ProstateCADLib.prediction.training.learners.base import Learner, Settings
from ProstateCADLib.prediction.window import Window
from ProstateCADLib.progress import Progress

EXTENT_MM = (128, 128, 72)
"""Of the block, along an axis whose size the network leaves open."""


@dataclass(frozen=True)
class OwnNetwork:
    """A graph from float32 (1, channel, z, y, x) in LPS order to one channel for cancer, or background and cancer."""

    path: Path
    channels: Sequence[str] = ("t2w", "adc", "high_b")
    spacing_mm: Sequence[float] = (0.5, 0.5, 3.0)
    scaling: str = "z-score"
    output: str = "logits"
    """Or "probabilities"."""


class WrappedLearner(Learner):
    method = "onnx"
    minutes = 0.0

    def __init__(self, network: OwnNetwork) -> None:
        try:
            if network.path.stat().st_size > MAX_MODEL_BYTES:
                raise ValueError(f"it is larger than {MAX_MODEL_BYTES // 1024**3} GB")
            graph = network.path.read_bytes()
            _, _, *zyx = (
                axis.dim_value for axis in onnx.load_from_string(graph).graph.input[0].type.tensor_type.shape.dim
            )
            steps = zip(zyx[::-1], EXTENT_MM, network.spacing_mm, (32, 32, 8), strict=True)
            size = tuple(fixed or step * max(round(mm / spacing / step), 1) for fixed, mm, spacing, step in steps)
            self.window = Window(tuple(network.channels), size, tuple(network.spacing_mm), network.scaling)
        except (OSError, ValueError, IndexError, DecodeError) as error:
            raise InputError(
                f"{network.path} cannot be wrapped ({error}). Give one ONNX file whose input is (1, channel, z, y, x)."
            ) from error
        self._model = self.model({GRAPH: graph}, window=asdict(self.window), output=network.output)

    @property
    def key(self) -> object:
        return hashlib.sha256(self._model.graphs[GRAPH]).hexdigest(), self._model.card.preprocessing

    def prepare(self, labelled: Labelled, maps: Sequence[str]) -> None:
        Network(self._model).score(labelled.view)

    def fit(self, examples: Sequence[Example], settings: Settings, progress: Progress) -> Model:
        return self._model
