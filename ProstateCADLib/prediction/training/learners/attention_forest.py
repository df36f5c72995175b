"""Mehralivand's multi-task forest (2020), whose nodes split for the class or for the size of the lesion's box."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from scipy import ndimage, special

from ProstateCADLib.features.sets import patch_features
from ProstateCADLib.grids import Array
from ProstateCADLib.models.model import Model
from ProstateCADLib.prediction.columns import IMAGES, PATCH
from ProstateCADLib.prediction.methods.attention_forest import GRAPHS
from ProstateCADLib.prediction.training.examples import Example, Labelled, table_of
from ProstateCADLib.prediction.training.labels import is_significant
from ProstateCADLib.prediction.training.learners.base import Learner, Settings
from ProstateCADLib.prediction.training.trees import Tree, ensemble_to_onnx
from ProstateCADLib.prediction.view import PIXEL_MM
from ProstateCADLib.progress import Progress

TREES = 10
FEATURES_TRIED, THRESHOLDS_TRIED, ROWS_TRIED = 12, 6, 1000
SIZE_SPLITS = 0.3
"""The share of nodes, among those that are mostly cancer, that split for size."""
LEAST_CANCER_VOXELS = 100
"""A zone with fewer borrows the other's voxels."""


class AttentionForestLearner(Learner):
    method = "attention-forest"
    choices: ClassVar = {"depth": (7, 5, 10, 14), "leaf_voxels": (40, 15, 100)}

    def features(self, maps: Sequence[str]) -> list[str]:
        return [f"{PATCH}{image}_original_{name}" for image in IMAGES for name in patch_features()]

    def prepare(self, labelled: Labelled, maps: Sequence[str]) -> None:
        """For each row: whether it is peripheral, and the width and height of its lesion."""
        super().prepare(labelled, maps)
        view, parts = labelled.view, ndimage.label(is_significant(labelled.grades), np.ones((3, 3, 3)))[0]
        sizes = [(0, 0), *((x.stop - x.start, y.stop - y.start) for _, y, x in ndimage.find_objects(parts))]
        size_mm = np.array(sizes)[parts[view.inside]] * PIXEL_MM
        labelled.extras[self.method] = np.c_[view.tissue.peripheral[view.inside], size_mm].astype(np.float32)

    def select(self, examples: Sequence[Example]) -> dict[str, Any]:
        extras = {e.case.name: np.array(e.load().extras[self.method][e.rows]) for e in examples}
        return super().select(examples) | {"extras": extras}

    def fit(self, examples: Sequence[Example], settings: Settings, progress: Progress) -> Model:
        features, random, graphs = settings.chosen["features"], np.random.default_rng(0), {}
        values, cancer = table_of(examples, features)
        extras = np.concatenate([settings.chosen["extras"][example.case.name] for example in examples])
        targets = np.c_[cancer, extras[:, 1:]]
        for peripheral, name in GRAPHS.items():
            own = np.flatnonzero(extras[:, 0] == peripheral)
            own = own if cancer[own].sum() >= LEAST_CANCER_VOXELS else np.arange(len(cancer))
            bags = (random.choice(own, len(own)) for _ in range(TREES))
            trees = [grow_tree(values, targets, bag, settings.reported, random) for bag in bags]
            graphs[name] = ensemble_to_onnx(trees, 0.0, len(features))
        return self.model(graphs, features=features)


def grow_tree(
    values: Array, targets: Array, rows: Array, given: Mapping[str, Any], random: np.random.Generator
) -> Tree:
    """`targets` are 1 for cancer and its box's width and height, or else 0. A leaf holds its share of their mean."""
    pending, splits, means = [(rows, 0)], [], []
    for rows, depth in pending:
        mean = targets[rows].mean(axis=0)
        means.append(mean / TREES)
        splits.append((-1, 0.0, 0))
        if depth == given["depth"] or len(rows) < 2 * given["leaf_voxels"] or mean[0] == 0:
            continue
        for_size = mean[0] == 1 or (mean[0] > 0.5 and random.random() < SIZE_SPLITS)
        tried = rows[:ROWS_TRIED]  # a bag is in random order
        features = random.choice(values.shape[1], min(FEATURES_TRIED, values.shape[1]), replace=False)
        block = values[tried[:, None], features]
        thresholds = block[random.integers(len(tried), size=THRESHOLDS_TRIED)]
        left = (block[:, None] <= thresholds).reshape(len(tried), -1)
        smaller = np.minimum(left.mean(axis=0), 1 - left.mean(axis=0)) * len(rows)
        gains = np.where(smaller >= given["leaf_voxels"], _gains(left, targets[tried], for_size), 0)
        if gains.max() > 1e-6:
            feature, threshold = features[gains.argmax() % len(features)], thresholds.flat[gains.argmax()]
            goes_left = values[rows, feature] <= threshold
            splits[-1] = (feature, threshold, len(pending))
            pending += [(rows[goes_left], depth + 1), (rows[~goes_left], depth + 1)]
    features, thresholds, first = map(np.array, zip(*splits, strict=True))
    is_leaf = features < 0
    missing_left = np.zeros(len(first), int)
    return Tree(is_leaf, features.clip(0), thresholds, first, first + ~is_leaf, missing_left, np.array(means))


def _gains(left: Array, targets: Array, for_size: bool) -> Array:
    """Of each split: the fall in entropy, or in the squared error of the cancer voxels' box sizes."""
    terms = np.c_[np.ones(len(targets)), targets].astype(np.float32)
    whole, first = terms.sum(axis=0), left.T.astype(np.float32) @ terms

    def merit(sums: Array) -> Array:
        count, cancer = sums[..., 0], sums[..., 1]
        if for_size:
            return np.asarray((sums[..., 2:] ** 2).sum(axis=-1) / cancer.clip(1))
        return np.asarray(special.entr(count) - special.entr(cancer) - special.entr(count - cancer))

    return np.asarray(merit(first) + merit(whole - first) - merit(whole))
