"""A CUDA device for a torch that has none.

Inside `with PretendGpu():` a tensor that is sent to "cuda" stays where it is, and its storage is entered in a register.
Such a tensor names that device, refuses numpy and tensors from elsewhere, and counts toward the device's memory.
A `hollow` device keeps shapes and no numbers, so that a large model costs nothing. What is read back is made up.
"""

import weakref
from contextlib import ExitStack
from types import SimpleNamespace
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

HOST = torch.device("cpu")
_CROSSING = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "_parse_to"}
_INDEXING = {"__getitem__", "__setitem__"}  # whose indices may be on the host


class PretendGpu(TorchFunctionMode):
    def __init__(self, memory=80e9, hollow=False):
        self.memory, self.used, self.peak = memory, 0, 0
        self.cudnn_allowed = set()  # at each call to attention
        self._real, self._register = "meta" if hollow else "cpu", weakref.WeakKeyDictionary()

    def __enter__(self):
        self._undo = ExitStack()
        answers = {
            "is_available": True,
            "device_count": 2,
            "current_device": 0,
            "is_bf16_supported": True,
            "is_current_stream_capturing": False,
            "get_device_name": "a pretend GPU",
            "get_device_properties": SimpleNamespace(total_memory=self.memory, major=9, minor=0),
        }
        for name, answer in answers.items():
            self._undo.enter_context(mock.patch.object(torch.cuda, name, lambda *_, answer=answer, **__: answer))
        return super().__enter__()

    def __exit__(self, *error):
        super().__exit__(*error)
        self._undo.close()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = getattr(function, "__name__", ""), dict(kwargs or {})
        if name == "__get__":
            if function.__self__ in _QUESTIONS and (device := self._device_of(args[0])) != HOST:
                return _QUESTIONS[function.__self__](device)
            return function(*args)
        if name in ("to", "cpu", "cuda"):
            return self._sent(args[0], *self._destination(name, args, kwargs), kwargs.get("copy", False))
        if name in _CROSSING:
            if name == "copy_" and args[1].is_meta and not args[0].is_meta:
                return args[0].copy_(_made_up(args[1]))
            return function(*args, **kwargs)
        if torch.device(kwargs.get("device") or HOST).type == "cuda":
            target, given = _numbered(kwargs["device"]), name in ("tensor", "as_tensor")
            made = function(*args, **kwargs | {"device": HOST if given else self._real})
            return self._sent(made, target, made.dtype) if given else self._enter(made, target)
        return self._operate(name, function, args, kwargs)

    def _operate(self, name, function, args, kwargs):
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        devices = {self._device_of(tensor) for tensor in tensors} - {HOST}
        if not devices:
            return function(*args, **kwargs)
        if name in ("numpy", "__array__"):
            raise TypeError("a tensor on a GPU cannot become an array")
        bound = [args[0], *args[2:]] if name in _INDEXING else tensors
        strays = (isinstance(at, torch.Tensor) and at.ndim and self._device_of(at) == HOST for at in bound)
        if len(devices) > 1 or any(strays):
            raise RuntimeError(f"{name} was given tensors on different devices")
        if name == "scaled_dot_product_attention":
            self.cudnn_allowed.add(torch.backends.cuda.cudnn_sdp_enabled())
        if self._real == "meta" and name in ("nonzero", "__bool__"):
            return torch.zeros(0, 1, dtype=torch.long) if name == "nonzero" else True
        result, device = function(*args, **kwargs), devices.pop()
        for leaf in tree_leaves(result):
            if isinstance(leaf, torch.Tensor):
                self._enter(leaf, device)
        return result

    def _destination(self, name, args, kwargs):
        tensor, *rest = args
        if name != "to":
            return HOST if name == "cpu" else _numbered(next(filter(None, rest), "cuda")), tensor.dtype
        if rest and isinstance(rest[0], torch.Tensor):
            return self._device_of(rest[0]), rest[0].dtype
        device, dtype, *_ = torch._C._nn._parse_to(*rest, **{key: at for key, at in kwargs.items() if key != "copy"})
        return _numbered(device or self._device_of(tensor)), dtype or tensor.dtype

    def _sent(self, tensor, target, dtype, copy=False):
        crosses = target != self._device_of(tensor)
        if target.type == "cuda":
            return self._enter(tensor.to(self._real, dtype, copy=copy or crosses), target)
        if crosses and tensor.is_meta:
            return _made_up(tensor).to(dtype)
        return tensor.to(target if target.type == "meta" else tensor.device, dtype, copy=copy or crosses)

    def _device_of(self, tensor):
        return HOST if tensor.is_mkldnn else self._register.get(tensor.untyped_storage(), HOST)

    def _enter(self, tensor, device):
        if (storage := tensor.untyped_storage()) not in self._register:
            if self.used + storage.nbytes() > self.memory:
                raise torch.OutOfMemoryError("the pretend GPU is full")
            self._register[storage] = device
            self._count(storage.nbytes())
            weakref.finalize(storage, self._count, -storage.nbytes())
        return tensor

    def _count(self, size):
        self.used += size
        self.peak = max(self.peak, self.used)

    def hold(self, module):
        """Put a module that was made on the meta device on a hollow one."""
        for tensor in (*module.parameters(), *module.buffers()):
            self._enter(tensor, _numbered("cuda"))
        return module


_QUESTIONS = {
    torch._C.TensorBase.device: lambda device: device,
    torch._C.TensorBase.is_cuda: lambda device: True,
    torch._C.TensorBase.is_cpu: lambda device: False,
    torch._C.TensorBase.is_meta: lambda device: False,
}


def _numbered(device):
    device = torch.device(device)
    return torch.device("cuda", device.index or 0) if device.type == "cuda" else device


def _made_up(tensor):
    return torch.randn(tensor.shape) if tensor.is_floating_point() else torch.randint(1000, tensor.shape)
