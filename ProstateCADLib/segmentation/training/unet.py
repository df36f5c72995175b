"""The 3D U-Net of the `unet` detector, and of zones models that users trained before version 0.3."""

import torch
from torch import nn
from torch.nn import functional

from ProstateCADLib.segmentation.training.graphs import to_onnx

WIDTHS = (16, 32, 48, 80, 128)
# Slices are four times as thick as pixels are wide, so the first two levels stay within a slice.
KERNEL_DEPTHS = (1, 1, 3, 3, 3)
POOLS = ((1, 2, 2), (1, 2, 2), (2, 2, 2), (2, 2, 2))


class UNet(nn.Module):
    """From (n, inputs, z, y, x) to logits; by default from a T2W to background, peripheral and transition zone."""

    def __init__(self, inputs: int = 1, outputs: int = 3, widths: tuple[int, ...] = WIDTHS) -> None:
        super().__init__()
        self.layout = inputs, outputs, widths
        self.down = nn.ModuleList(map(_block, (inputs, *widths), widths, KERNEL_DEPTHS))
        self.lift = nn.ModuleList(map(nn.ConvTranspose3d, widths[1:], widths, POOLS, POOLS))
        self.up = nn.ModuleList(map(_block, widths[:-1], widths, KERNEL_DEPTHS))
        self.head = nn.Conv3d(widths[0], outputs, 1)
        self.to(memory_format=torch.channels_last_3d)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x, skips = x.contiguous(memory_format=torch.channels_last_3d), []
        for down, pool in zip(self.down[:-1], POOLS, strict=False):
            skips.append(down(x))
            x = functional.max_pool3d(skips[-1], pool)
        x = self.down[-1](x)
        for lift, up, skip in zip(self.lift[::-1], self.up[::-1], skips[::-1], strict=True):
            x = up(lift(x) + skip)
        return self.head(x)

    def graph(self) -> bytes:
        slicewise = _Slicewise(*self.layout)
        slicewise.load_state_dict(self.state_dict())
        return to_onnx(slicewise, self.layout[0])


class _Slicewise(UNet):
    """The same function of one volume, on its slices as a batch. onnxruntime's 2D convolutions are faster."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x, skips = x[0].transpose(0, 1), []
        for down, (depth, *_) in zip(self.down[:-1], POOLS, strict=False):
            skips.append(self._through(down, x))
            x = functional.max_pool2d(skips[-1], 2)
            x = x if depth == 1 else torch.maximum(x[0::2], x[1::2])
        x = self._through(self.down[-1], x)
        for lift, up, skip in zip(self.lift[::-1], self.up[::-1], skips[::-1], strict=True):
            depths = range(lift.kernel_size[0])
            planes = [functional.conv_transpose2d(x, lift.weight[:, :, z], lift.bias, 2) for z in depths]
            x = self._through(up, skip + (torch.stack(planes, 1).flatten(0, 1) if planes[1:] else planes[0]))
        return functional.conv2d(x, self.head.weight[:, :, 0], self.head.bias).transpose(0, 1)[None]

    @staticmethod
    def _through(block: nn.Sequential, x: torch.Tensor) -> torch.Tensor:
        for convolution, norm in (block[:2], block[3:5]):
            if convolution.kernel_size[0] == 3:  # each slice's neighbours become further channels
                padded = functional.pad(x, (0, 0, 0, 0, 0, 0, 1, 1))
                x = torch.cat([padded[:-2], x, padded[2:]], 1)
            weight = convolution.weight.transpose(1, 2).reshape(convolution.out_channels, -1, 3, 3)
            x = functional.conv2d(x, weight, padding=1)
            x = functional.batch_norm(x, norm.running_mean, norm.running_var, norm.weight, norm.bias).relu()
        return x


def _block(inputs: int, outputs: int, depth: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv3d(inputs, outputs, (depth, 3, 3), padding=(depth // 2, 1, 1), bias=False),
        nn.BatchNorm3d(outputs),
        nn.ReLU(inplace=True),
        nn.Conv3d(outputs, outputs, (1, 3, 3), padding=(0, 1, 1), bias=False),
        nn.BatchNorm3d(outputs),
        nn.ReLU(inplace=True),
    )
