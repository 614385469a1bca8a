"""Matrix products through oneDNN, which on x86 CPUs is up to twice as fast as torch's default."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

_TYPICAL_ROWS = 512
_SLICE = 2**22  # elements of a weight that are widened at once


def available(device: torch.device, dtype: torch.dtype) -> bool:
    is_x86 = device.type == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return is_x86 and torch.backends.mkldnn.is_available() and dtype in (torch.float32, torch.bfloat16)


def is_widened(dtype: torch.dtype) -> bool:
    """Without instructions for bfloat16, its products are several times as fast in float32.

    Those instructions sum in float32 too, so the results differ only in the order of the sum.
    """
    return dtype == torch.bfloat16 and not torch.cpu.get_capabilities()["avx512_bf16"]


def linear(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if not is_widened(weight.dtype):
        product: Tensor = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
        return product
    wide, product = rows.float(), rows.new_empty(*rows.shape[:-1], len(weight))
    step = max(1, _SLICE // weight.shape[1])
    for part in (slice(low, low + step) for low in range(0, len(weight), step)):
        product[..., part] = linear(wide, weight[part].float(), None if bias is None else bias[part].float())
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
    """Holds its weight in oneDNN's layout only, unless it is widened for each product."""

    def __init__(self, layer: nn.Linear | Conv1D) -> None:
        super().__init__()
        weight, bias = layer.weight.T if type(layer) is Conv1D else layer.weight, layer.bias
        del layer.weight
        self._emptied = [layer]  # in a list, so that it is no submodule
        self.weight = weight.detach().contiguous()
        if not is_widened(weight.dtype):
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, _TYPICAL_ROWS)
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
