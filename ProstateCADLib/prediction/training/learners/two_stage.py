"""Leng's voxel and region forests (2020, sections 5.2.2 to 5.2.5)."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from ProstateCADLib.errors import InputError
from ProstateCADLib.evaluation.lesion_score.synthetic import synthetic_map
from ProstateCADLib.evaluation.roc import roc_curve
from ProstateCADLib.features.selection import LengSelector
from ProstateCADLib.features.sets import leng_voxel_names
from ProstateCADLib.grids import Array
from ProstateCADLib.models.model import Model
from ProstateCADLib.prediction.methods.two_stage import ANY_GRADE, HIGH_GRADE, VOXELS, candidate_regions, region_table
from ProstateCADLib.prediction.training.examples import Example, Labelled, table_of
from ProstateCADLib.prediction.training.labels import UNSURE, region_class
from ProstateCADLib.prediction.training.learners.base import Learner, Settings
from ProstateCADLib.prediction.training.trees import ensemble_to_onnx, forest_trees
from ProstateCADLib.progress import Progress

SPECIFICITY = 0.90
MOST_FEATURES, REGION_FEATURES = 24, 10
SYNTHETIC_REGIONS = 40
"""Synthetic maps are drawn of a case until its slices with cancer have given about so many."""
MOST_SYNTHETIC_MAPS = 12
SELECTION_ROWS, TREE_ROWS = 12_000, 0.15


class TwoStageLearner(Learner):
    method = "two-stage"
    choices: ClassVar = {
        "features": (12, 6, MOST_FEATURES),
        "trees": (30, 60),
        "depth": (8, 5, 12),
        "split_share": (0.4, 0.2, 0.8),
    }
    uses_maps = True

    def features(self, maps: Sequence[str]) -> list[str]:
        return leng_voxel_names(["adc", *maps])

    def prepare(self, labelled: Labelled, maps: Sequence[str]) -> None:
        """The names of the region features, a row of them for each training region, and its class."""
        super().prepare(labelled, maps)
        names, tables, classes = list[str](), [], []
        for regions in _training_regions(labelled):
            names, table = region_table(labelled.view, regions, names)
            for number, row in enumerate(table, 1):
                if (grades := labelled.grades[regions == number]).max() != UNSURE or region_class(grades):
                    tables.append(row)
                    classes.append(region_class(grades))
        labelled.extras[self.method] = " ".join(names), np.array(tables), np.array(classes, int)

    def select(self, examples: Sequence[Example]) -> dict[str, Any]:
        names, stride = super().select(examples)["features"], sum(len(e.rows) for e in examples) // SELECTION_ROWS + 1
        values = np.concatenate([example.columns(names)[::stride] for example in examples])
        cancer = np.concatenate([example.cancer[::stride] for example in examples])
        ranked = LengSelector(MOST_FEATURES).fit(values, cancer).selected_
        stored = {example.case.name: example.load().extras[self.method] for example in examples}
        regions = {case: (np.array(table), np.array(kind)) for case, (_, table, kind) in stored.items() if len(kind)}
        table, classes = (np.concatenate(part) for part in zip(*regions.values(), strict=True)) if regions else ((), ())
        if len(set(classes)) < 2:
            raise InputError(
                "The cohort gives no regions both with and without cancer. Lesions need 27 mm² in a slice."
            )
        kept, every = LengSelector(REGION_FEATURES).fit(table, classes).selected_, max(s[0] for s in stored.values())
        return {
            "features": [names[place] for place in ranked],
            "region_features": [every.split()[place] for place in kept],
            "regions": {case: (table[:, kept], kind) for case, (table, kind) in regions.items()},
        }

    def merit(self, cancer: Array, log_odds: Array) -> float:
        curve = roc_curve(cancer, log_odds)
        return float(curve.sensitivity[curve.index_at_specificity(SPECIFICITY)])

    def fit(self, examples: Sequence[Example], settings: Settings, progress: Progress) -> Model:
        given, chosen = settings.reported, settings.chosen
        features = chosen["features"][: given["features"]]
        values, cancer = table_of(examples, features)
        voxels = RandomForestRegressor(
            given["trees"],
            max_depth=given["depth"],
            max_features=given["split_share"],
            min_samples_leaf=10,
            max_samples=TREE_ROWS,
            oob_score=True,
            random_state=0,
        ).fit(values, cancer)
        graphs = {VOXELS: ensemble_to_onnx(forest_trees(voxels), 0.0, len(features))}
        own = [chosen["regions"][e.case.name] for e in examples if e.case.name in chosen["regions"]]
        table, classes = map(np.concatenate, zip(*own, strict=True))
        # Without low-grade regions, the ordinal classifier would only repeat the binary one.
        for name, least in {HIGH_GRADE: 2, **({ANY_GRADE: 1} if 1 in classes else {})}.items():
            forest = RandomForestRegressor(30, max_features="sqrt", min_samples_leaf=5, random_state=0)
            graphs[name] = ensemble_to_onnx(forest_trees(forest.fit(table, classes >= least)), 0.0, table.shape[1])
        threshold = max(round(float(np.quantile(voxels.oob_prediction_[~cancer], SPECIFICITY)), 4), 0.01)
        return self.model(
            graphs, features=features, voxel_threshold=threshold, region_features=chosen["region_features"]
        )


def _training_regions(labelled: Labelled) -> Iterator[Array]:
    """Those of synthetic predictions and, since their false regions are easy, those of the brightest diffusion."""
    view, random = labelled.view, np.random.default_rng(0)
    bright = view.columns(["high_b_fine"])[:, 0]
    yield candidate_regions(view.as_map(bright > np.quantile(bright, SPECIFICITY)))
    cancer, count = (labelled.grades > 0) & (labelled.grades != UNSURE) & view.inside, 0
    for _ in range(MOST_SYNTHETIC_MAPS if cancer.any() else 0):
        proposed = np.zeros_like(cancer)
        for z in np.flatnonzero(cancer.any(axis=(1, 2))):
            quality = random.uniform(0.4, 1), random.uniform(0.8, 1)
            proposed[z] = synthetic_map(cancer[z], view.inside[z], *quality, random)
        yield (regions := candidate_regions(proposed))
        if (count := count + regions.max()) >= SYNTHETIC_REGIONS:
            return
