"""The U-Net of zones and of lesions, and its way to and from ONNX."""

import io
import warnings

import onnx
import torch
from torch import nn
from torch.nn import functional

WIDTHS = (16, 32, 48, 80, 128)
# Slices are four times as thick as pixels are wide, so the first two levels stay within a slice.
KERNEL_DEPTHS = (1, 1, 3, 3, 3)
POOLS = ((1, 2, 2), (1, 2, 2), (2, 2, 2), (2, 2, 2))


class UNet(nn.Module):
    """From (n, inputs, z, y, x) to logits; by default from a T2W to background, peripheral and transition zone."""

    def __init__(self, inputs: int = 1, outputs: int = 3, widths: tuple[int, ...] = WIDTHS) -> None:
        super().__init__()
        self.inputs = inputs
        self.down = nn.ModuleList(map(_block, (inputs, *widths), widths, KERNEL_DEPTHS))
        self.lift = nn.ModuleList(map(nn.ConvTranspose3d, widths[1:], widths, POOLS, POOLS))
        self.up = nn.ModuleList(map(_block, widths[:-1], widths, KERNEL_DEPTHS))
        self.head = nn.Conv3d(widths[0], outputs, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips = []
        for down, pool in zip(self.down[:-1], POOLS, strict=False):
            skips.append(down(x))
            x = functional.max_pool3d(skips[-1], pool)
        x = self.down[-1](x)
        for lift, up, skip in zip(self.lift[::-1], self.up[::-1], skips[::-1], strict=True):
            x = up(lift(x) + skip)
        return self.head(x)


def to_onnx(network: UNet) -> bytes:
    """Left unfolded, the graph keeps every weight by name, so that training can go on from it."""
    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            network.cpu().eval().to(memory_format=torch.contiguous_format),
            (torch.zeros(1, network.inputs, 8, 32, 32),),
            graph,
            input_names=["images"],
            output_names=["logits"],
            dynamic_axes={name: {2: "z", 3: "y", 4: "x"} for name in ("images", "logits")},
            do_constant_folding=False,
            opset_version=17,
            dynamo=False,
        )
    return graph.getvalue()


def from_onnx(graph: bytes) -> UNet:
    stored = onnx.load_from_string(graph).graph
    weights = {tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor)) for tensor in stored.initializer}
    # The exporter stores equal tensors once.
    copies = {node.output[0]: weights[node.input[0]] for node in stored.node if node.op_type == "Identity"}
    network = UNet()
    network.load_state_dict(weights | copies)
    return network


def _block(inputs: int, outputs: int, depth: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv3d(inputs, outputs, (depth, 3, 3), padding=(depth // 2, 1, 1), bias=False),
        nn.BatchNorm3d(outputs),
        nn.ReLU(inplace=True),
        nn.Conv3d(outputs, outputs, (1, 3, 3), padding=(0, 1, 1), bias=False),
        nn.BatchNorm3d(outputs),
        nn.ReLU(inplace=True),
    )
