"""A network's way to and from ONNX."""

import io
import warnings

import onnx
import torch
from torch import nn


def to_onnx(network: nn.Module, channels: int) -> bytes:
    """Left unfolded, the graph keeps every weight by name, so that training can go on from it."""
    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.cpu().eval(),
            (torch.zeros(1, channels, 8, 64, 64),),
            graph,
            input_names=["images"],
            output_names=["logits"],
            dynamic_axes={name: {2: "z", 3: "y", 4: "x"} for name in ("images", "logits")},
            do_constant_folding=False,
            opset_version=17,
            dynamo=False,
        )
    return graph.getvalue()


def weights_of(graph: bytes) -> dict[str, torch.Tensor]:
    stored = onnx.load_from_string(graph).graph
    weights = {tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor)) for tensor in stored.initializer}
    # The exporter stores equal tensors once.
    return weights | {node.output[0]: weights[node.input[0]] for node in stored.node if node.op_type == "Identity"}
