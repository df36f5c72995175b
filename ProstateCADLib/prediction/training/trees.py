"""Boosted trees as ONNX graphs. skl2onnx does not import beside current scikit-learn."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from onnx import NodeProto, TensorProto, helper
from sklearn.ensemble import HistGradientBoostingClassifier

from ProstateCADLib.grids import Array

ROWS, LOG_ODDS = "features", "log_odds"
"""The names of a graph's input and output."""


@dataclass(frozen=True)
class Tree:
    """Each array has an entry for every node, the root first."""

    is_leaf: Array
    feature: Array
    threshold: Array
    """A float32 value at or below it goes left."""
    left: Array
    right: Array
    missing_goes_left: Array
    value: Array


def trees_to_onnx(classifier: HistGradientBoostingClassifier) -> bytes:
    """A graph from float32 rows to the log-odds that `decision_function` gives, shaped (n, 1)."""
    trees = []
    for (predictor,) in classifier._predictors:
        nodes = predictor.nodes
        # Rounded down, a float32 threshold splits float32 values exactly as the float64 one does.
        nearest = nodes["num_threshold"].astype(np.float32)
        thresholds = np.where(nearest > nodes["num_threshold"], just_below(nearest), nearest)
        branches = nodes["left"], nodes["right"], nodes["missing_go_to_left"]
        trees.append(Tree(nodes["is_leaf"].astype(bool), nodes["feature_idx"], thresholds, *branches, nodes["value"]))
    return ensemble_to_onnx(trees, float(classifier._baseline_prediction.item()), classifier.n_features_in_)


def just_below(values: Array) -> Array:
    return np.asarray(np.nextafter(values.astype(np.float32), np.float32(-np.inf)))


def ensemble_to_onnx(trees: Sequence[Tree], baseline: float, feature_count: int) -> bytes:
    """A graph that adds the leaves that a row reaches to `baseline`."""
    nodes = Tree(**{name: np.concatenate([getattr(tree, name) for tree in trees]) for name in vars(trees[0])})
    tree_ids = np.concatenate([np.full(len(tree.value), number) for number, tree in enumerate(trees)])
    node_ids = np.concatenate([np.arange(len(tree.value)) for tree in trees])
    leaves = nodes.is_leaf
    ensemble = helper.make_node(
        "TreeEnsembleRegressor",
        [ROWS],
        [LOG_ODDS],
        domain="ai.onnx.ml",
        n_targets=1,
        base_values=[baseline],
        nodes_treeids=tree_ids.tolist(),
        nodes_nodeids=node_ids.tolist(),
        nodes_modes=np.where(leaves, "LEAF", "BRANCH_LEQ").tolist(),
        nodes_featureids=nodes.feature.tolist(),
        nodes_values=nodes.threshold.tolist(),
        nodes_truenodeids=nodes.left.tolist(),
        nodes_falsenodeids=nodes.right.tolist(),
        nodes_missing_value_tracks_true=nodes.missing_goes_left.tolist(),
        target_treeids=tree_ids[leaves].tolist(),
        target_nodeids=node_ids[leaves].tolist(),
        target_ids=[0] * int(leaves.sum()),
        target_weights=nodes.value[leaves].tolist(),
    )
    return log_odds_graph("trees", [ensemble], feature_count)


def log_odds_graph(
    name: str, nodes: Sequence[NodeProto], feature_count: int, constants: Sequence[TensorProto] = ()
) -> bytes:
    """The file of a graph whose nodes lead from `ROWS`, float32, to `LOG_ODDS`, shaped (n, 1)."""
    graph = helper.make_graph(
        nodes,
        name,
        [helper.make_tensor_value_info(ROWS, TensorProto.FLOAT, [None, feature_count])],
        [helper.make_tensor_value_info(LOG_ODDS, TensorProto.FLOAT, [None, 1])],
        constants,
    )
    # Old versions, since onnxruntime on Intel Macs is old.
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())
