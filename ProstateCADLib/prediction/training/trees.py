"""Trees as ONNX graphs. skl2onnx does not import beside current scikit-learn."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from onnx import NodeProto, TensorProto, helper
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestRegressor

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
    """A number for each node, or a row of several."""


def trees_to_onnx(classifier: HistGradientBoostingClassifier) -> bytes:
    """A graph from float32 rows to the log-odds that `decision_function` gives, shaped (n, 1)."""
    trees = []
    for (predictor,) in classifier._predictors:
        nodes = predictor.nodes
        thresholds = _rounded_down(nodes["num_threshold"])
        branches = nodes["left"], nodes["right"], nodes["missing_go_to_left"]
        trees.append(Tree(nodes["is_leaf"].astype(bool), nodes["feature_idx"], thresholds, *branches, nodes["value"]))
    return ensemble_to_onnx(trees, float(classifier._baseline_prediction.item()), classifier.n_features_in_)


def forest_trees(forest: RandomForestRegressor, scale: float = 1.0) -> list[Tree]:
    """Trees whose leaves add up to `scale` times the forest's prediction."""
    trees = []
    for nodes in (estimator.tree_ for estimator in forest.estimators_):
        branches = nodes.children_left.clip(0), nodes.children_right.clip(0), nodes.missing_go_to_left
        values = nodes.value[:, 0, 0] * scale / len(forest.estimators_)
        trees.append(
            Tree(nodes.children_left < 0, nodes.feature.clip(0), _rounded_down(nodes.threshold), *branches, values)
        )
    return trees


def _rounded_down(thresholds: Array) -> Array:
    """So that a float32 threshold splits float32 values exactly as the float64 one does."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, just_below(nearest), nearest)


def just_below(values: Array) -> Array:
    return np.asarray(np.nextafter(values.astype(np.float32), np.float32(-np.inf)))


def ensemble_to_onnx(trees: Sequence[Tree], baseline: float, feature_count: int) -> bytes:
    """A graph that adds the leaves that a row reaches to `baseline`."""
    nodes = Tree(**{name: np.concatenate([getattr(tree, name) for tree in trees]) for name in vars(trees[0])})
    tree_ids = np.concatenate([np.full(len(tree.value), number) for number, tree in enumerate(trees)])
    node_ids = np.concatenate([np.arange(len(tree.value)) for tree in trees])
    leaves = nodes.is_leaf
    values = nodes.value[leaves].reshape(leaves.sum(), -1)
    outputs = values.shape[1]
    ensemble = helper.make_node(
        "TreeEnsembleRegressor",
        [ROWS],
        [LOG_ODDS],
        domain="ai.onnx.ml",
        n_targets=outputs,
        base_values=[baseline] * outputs,
        nodes_treeids=tree_ids.tolist(),
        nodes_nodeids=node_ids.tolist(),
        nodes_modes=np.where(leaves, "LEAF", "BRANCH_LEQ").tolist(),
        nodes_featureids=nodes.feature.tolist(),
        nodes_values=nodes.threshold.tolist(),
        nodes_truenodeids=nodes.left.tolist(),
        nodes_falsenodeids=nodes.right.tolist(),
        nodes_missing_value_tracks_true=nodes.missing_goes_left.tolist(),
        target_treeids=tree_ids[leaves].repeat(outputs).tolist(),
        target_nodeids=node_ids[leaves].repeat(outputs).tolist(),
        target_ids=list(range(outputs)) * len(values),
        target_weights=values.ravel().tolist(),
    )
    return log_odds_graph("trees", [ensemble], feature_count, outputs=outputs)


def log_odds_graph(
    name: str,
    nodes: Sequence[NodeProto],
    feature_count: int,
    constants: Sequence[TensorProto] = (),
    outputs: int = 1,
    output: str = LOG_ODDS,
) -> bytes:
    """The file of a graph whose nodes lead from `ROWS`, float32, to `output`, shaped (n, outputs)."""
    graph = helper.make_graph(
        nodes,
        name,
        [helper.make_tensor_value_info(ROWS, TensorProto.FLOAT, [None, feature_count])],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, [None, outputs])],
        constants,
    )
    # Old versions, since onnxruntime on Intel Macs is old.
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())
