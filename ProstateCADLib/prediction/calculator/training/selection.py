"""Ellmann's feature selection: an untuned random forest dismisses the inputs that add nothing to its accuracy."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from ProstateCADLib.prediction.calculator.training.table import Rows

TREES = 200
MOST_ROWS = 5000


def forest_importance(rows: Rows) -> dict[str, float]:
    """The accuracy that a tree loses on rows it has not seen when an input is shuffled, greatest first."""
    random = np.random.default_rng(0)
    rows = rows.where(random.permutation(len(rows.truth))[:MOST_ROWS])
    forest = RandomForestClassifier(TREES, random_state=0).fit(rows.values, rows.truth)
    count, losses = len(rows.names), []
    for tree, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        unseen = np.bincount(drawn, minlength=len(rows.truth)) == 0
        if not unseen.any():
            continue
        copies = np.repeat(rows.values[unseen][None], count + 1, axis=0)
        for column in range(count):
            random.shuffle(copies[column + 1, :, column])
        right = tree.predict(copies.reshape(-1, count), check_input=False).reshape(count + 1, -1) == rows.truth[unseen]
        losses.append(right[0].mean() - right[1:].mean(axis=1))
    importance = dict(zip(rows.names, np.mean(losses, axis=0).tolist(), strict=True))
    return dict(sorted(importance.items(), key=lambda item: -item[1]))
