"""scikit-learn's boosted trees as an ONNX graph. skl2onnx does not import beside current scikit-learn."""

import numpy as np
from onnx import TensorProto, helper
from sklearn.ensemble import HistGradientBoostingClassifier


def trees_to_onnx(classifier: HistGradientBoostingClassifier) -> bytes:
    """A graph from float32 rows to the log-odds that `decision_function` gives, shaped (n, 1)."""
    trees = [predictors[0].nodes for predictors in classifier._predictors]
    nodes = np.concatenate(trees)
    tree_ids = np.concatenate([np.full(len(tree), number) for number, tree in enumerate(trees)])
    node_ids = np.concatenate([np.arange(len(tree)) for tree in trees])
    leaves = nodes["is_leaf"].astype(bool)
    # Rounded down, a float32 threshold splits float32 values exactly as the float64 one does.
    nearest = nodes["num_threshold"].astype(np.float32)
    thresholds = np.where(nearest > nodes["num_threshold"], np.nextafter(nearest, np.float32(-np.inf)), nearest)
    ensemble = helper.make_node(
        "TreeEnsembleRegressor",
        ["features"],
        ["log_odds"],
        domain="ai.onnx.ml",
        n_targets=1,
        base_values=[float(classifier._baseline_prediction.item())],
        nodes_treeids=tree_ids.tolist(),
        nodes_nodeids=node_ids.tolist(),
        nodes_modes=np.where(leaves, "LEAF", "BRANCH_LEQ").tolist(),
        nodes_featureids=nodes["feature_idx"].tolist(),
        nodes_values=thresholds.tolist(),
        nodes_truenodeids=nodes["left"].tolist(),
        nodes_falsenodeids=nodes["right"].tolist(),
        nodes_missing_value_tracks_true=nodes["missing_go_to_left"].tolist(),
        target_treeids=tree_ids[leaves].tolist(),
        target_nodeids=node_ids[leaves].tolist(),
        target_ids=[0] * int(leaves.sum()),
        target_weights=nodes["value"][leaves].tolist(),
    )
    graph = helper.make_graph(
        [ensemble],
        "trees",
        [helper.make_tensor_value_info("features", TensorProto.FLOAT, [None, classifier.n_features_in_])],
        [helper.make_tensor_value_info("log_odds", TensorProto.FLOAT, [None, 1])],
    )
    # Old versions, since onnxruntime on Intel Macs is old.
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())
