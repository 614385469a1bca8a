"""Matrix products through oneDNN, which on x86 CPUs is up to twice as fast as torch's default."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

_TYPICAL_ROWS = 512


def available(device: torch.device, dtype: torch.dtype) -> bool:
    if device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return False
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return False
    return dtype == torch.float32 or (dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported())


def linear(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    product: Tensor = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
    return product


class _Differentiable(torch.autograd.Function):
    """The product, with a gradient for its rows. The weight is unpacked only while that is taken."""

    @staticmethod
    def forward(context: Any, rows: Tensor, layer: "_PackedLinear") -> Tensor:
        context.layer = layer
        return linear(rows, layer.weight, layer.bias)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return linear(gradients[0].contiguous(), context.layer.weight.to_dense().T, None), None


class _PackedLinear(nn.Module):
    """Holds its weight in oneDNN's layout only."""

    def __init__(self, layer: nn.Linear | Conv1D) -> None:
        super().__init__()
        weight, bias = layer.weight.T if type(layer) is Conv1D else layer.weight, layer.bias
        del layer.weight
        self._emptied = [layer]  # in a list, so that it is no submodule
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), _TYPICAL_ROWS)
        self.bias = None if bias is None else bias.detach()

    def unpacked(self) -> nn.Module:
        [layer], weight = self._emptied, self.weight.to_dense()
        layer.weight = nn.Parameter(weight.T.contiguous() if type(layer) is Conv1D else weight, requires_grad=False)
        return layer

    def forward(self, rows: Tensor) -> Tensor:
        if not rows.requires_grad:
            return linear(rows, self.weight, self.bias)
        product: Tensor = _Differentiable.apply(rows, self)
        return product


def unpack(block: nn.Module) -> None:
    """Undo `pack`."""
    for name, child in block.named_children():
        if isinstance(child, _PackedLinear):
            setattr(block, name, child.unpacked())
        else:
            unpack(child)


def pack(block: nn.Module) -> None:
    """Replace a block's plain linear layers, in place."""
    for name, child in block.named_children():
        if type(child) is nn.Linear or type(child) is Conv1D:
            setattr(block, name, _PackedLinear(child))
        elif not hasattr(child, "base_layer"):  # an adapter may read the weight that it wraps
            pack(child)
