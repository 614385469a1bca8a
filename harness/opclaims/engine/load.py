"""Have transformers load a checkpoint's weights, with none of the code that it could fetch."""

import os
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

import torch
from safetensors import safe_open
from transformers.utils import logging

from opclaims.engine import devices
from opclaims.engine.adapters import adapted, holds_adapter
from opclaims.engine.adoption import adopt
from opclaims.engine.checkpoint import Checkpoint
from opclaims.engine.configs import EXPANDED, config_in, loader_for, quantisation
from opclaims.engine.model import Model
from opclaims.engine.spreading import Spread
from opclaims.engine.twins import twin_of, weightless_size
from opclaims.errors import ModelError, Unmeasurable, cause
from opclaims.folders import cache_folder
from opclaims.terms import Executor
from opclaims.twins import Twin

_COMPILED = {r"_orig_mod\.": ""}  # torch.compile's wrapper, in the names of weights that were saved through it


def load_model(
    checkpoint: Checkpoint,
    device: str = "cpu",
    dtype: str = "float32",
    spread: Spread | None = None,
    engine: Executor | None = None,
) -> Model:
    devices.check_loadable(checkpoint, device, dtype, spread)
    weights = checkpoint.base.weights
    with weights.unchanged(), _no_code_from_the_hub():  # until they are on the device: they may be read from a mapping
        module = _without_adapter(checkpoint.base, dtype, device, spread)
        if checkpoint.is_adapter and not _is_merged(module, checkpoint, dtype):
            module = adapted(module, checkpoint)
        model = _placed(module, device, dtype, engine)
    if spread:  # what is offloaded is read from the files again at each pass
        model.guard = weights.unchanged
    return model


def load_twin(
    folder: Path, kind: Twin, seed: int, device: str, dtype: str, spread: Spread | None, engine: Executor | None
) -> Model:
    """It is never quantised, and so may have to be spread where its model is not."""
    config = config_in(folder)
    needed = weightless_size(config, kind, dtype)
    if needed > (there := devices.memory_bytes("cpu")):
        raise Unmeasurable(f"{kind} needs {needed / 1e9:.0f} GB of memory, and the host has {there / 1e9:.0f}")

    def through_files(scratch: Path) -> Any:
        twin_of(config, kind, dtype, seed).save_pretrained(scratch)
        return load_module(scratch, dtype, device, spread or Spread())

    is_spread = needed > devices.memory_bytes(device) or (spread and kind is Twin.UNTRAINED)
    module = _with_scratch(through_files) if is_spread else twin_of(config, kind, dtype, seed)
    return _placed(module, device, dtype, engine)


def load_module(folder: Path, dtype: str, device: str = "cpu", spread: Spread | None = None) -> Any:
    """The plain Hugging Face module. It is on its device already only if it is quantised or spread."""
    config = config_in(folder)
    options = {"config": config, "trust_remote_code": False, "weights_only": True, "key_mapping": _COMPILED}
    options |= {"dtype": getattr(torch, dtype), "output_loading_info": True, "ignore_mismatched_sizes": True}

    def load(**placing: Any) -> Any:
        try:
            with _quietly(), _unmapped() if device == "cpu" and not spread else nullcontext():
                module, report = loader_for(config).from_pretrained(folder, **options, **placing)
        except Exception as error:
            raise ModelError(f"cannot load the model: {cause(error)}") from None
        _check_whole(report)
        return module

    if spread:
        return _with_scratch(lambda scratch: load(**spread._asdict(), offload_folder=scratch))
    return load() if quantisation(config.to_dict()) in (None, *EXPANDED) else load(device_map={"": device})


def _with_scratch(make: Callable[[Path], Any]) -> Any:
    """A module made with an empty folder, which lasts as long as it does.

    That is in the cache, since the folder for temporary files is often in memory.
    """
    cache_folder().mkdir(parents=True, exist_ok=True)
    with ExitStack() as cleanup:
        module = make(Path(cleanup.enter_context(TemporaryDirectory(prefix="weights-", dir=cache_folder()))))
        weakref.finalize(module, cleanup.pop_all().close)
    return module


def _check_whole(report: dict[str, Any]) -> None:
    """transformers would fill in the rest at random."""
    if missing := sorted(report["missing_keys"]):
        others = "".join(f"; it has others, such as {name}" for name in sorted(report["unexpected_keys"])[:1])
        raise ModelError(f"{len(missing)} weights are missing from the checkpoint, such as {missing[0]}{others}")
    for name, found, wanted in sorted(report["mismatched_keys"]):
        raise ModelError(f"the weight {name} has the shape {tuple(found)}, and config.json implies {tuple(wanted)}")


def _is_placed(module: Any) -> bool:
    """Spread or quantised, so that its weights stay where and as transformers put them."""
    return bool(getattr(module, "hf_device_map", None) or getattr(module, "is_quantized", False))


def _placed(module: Any, device: str, dtype: str, engine: Executor | None) -> Model:
    try:
        return adopt(module if _is_placed(module) else module.to(device), engine=engine)
    except torch.OutOfMemoryError:
        raise ModelError(f"the weights do not fit on {device} in {dtype}; {devices.SPREAD_THEM}") from None


@contextmanager
def _quietly() -> Iterator[None]:
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)


def _no_code_from_the_hub() -> Any:
    """Some families and quantisations download kernels as they load or first run, and no option stops them all."""

    def refuse(name: str, **_: Any) -> None:
        raise ImportError(f"it would run code from the hub ({name}), which opclaims never does")

    return mock.patch("transformers.integrations.hub_kernels.get_kernel_hub", refuse, create=True)


@contextmanager
def _unmapped() -> Iterator[None]:
    """Have transformers read each weight in turn, for which it has no option.

    A mapped file stays resident until its last weight is dropped, so repacking or casting on a CPU would hold the
    weights twice. And what its reading threads allocate is not reused once it is freed.
    """

    def opened(*arguments: Any, **options: Any) -> Any:
        return safe_open(*arguments, **options | {"backend": "pread"})

    one_thread = mock.patch.dict(os.environ, HF_DEACTIVATE_ASYNC_LOAD="1")
    with one_thread, mock.patch("transformers.modeling_utils.safe_open", opened):
        yield


def _without_adapter(checkpoint: Checkpoint, dtype: str, device: str, spread: Spread | None) -> Any:
    """transformers applies any adapter that it finds beside the weights, so it is then shown only those."""
    if not checkpoint.is_adapter:
        return load_module(checkpoint.folder, dtype, device, spread)

    def through_links(scratch: Path) -> Any:
        for file in checkpoint.weight_files:
            (scratch / file.name).symlink_to(file)
        return load_module(scratch, dtype, device, spread)

    return _with_scratch(through_links)


def _is_merged(module: Any, checkpoint: Checkpoint, dtype: str) -> bool:
    if not checkpoint.may_be_merged:
        return False
    if _is_placed(module):
        raise checkpoint.undecided("that cannot be told of weights that are quantised or spread")
    with checkpoint.named_base.weights.unchanged():
        return holds_adapter(module, load_module(checkpoint.named_base.folder, dtype), checkpoint)
