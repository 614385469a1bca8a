"""Before any measuring: can every model be fetched, stored and held in memory?"""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from opclaims.errors import OpclaimsError
from opclaims.results.sources import SavedModel


def problems(models: Sequence[SavedModel]) -> Iterator[str]:
    """Access and disk are checked for all the models before any is downloaded."""
    if not models:
        return
    from huggingface_hub.constants import HF_HUB_CACHE

    from opclaims.engine.checkpoint import bytes_to_fetch
    from opclaims.engine.devices import check_loadable

    free = shutil.disk_usage(
        next(at for at in (Path(HF_HUB_CACHE), *Path(HF_HUB_CACHE).absolute().parents) if at.exists())
    ).free
    reachable = []
    for model in models:
        try:
            if (needed := bytes_to_fetch(model.name)) > free:
                raise OpclaimsError(
                    f"its download needs {needed / 1e9:.1f} GB, and {HF_HUB_CACHE} has {free / 1e9:.1f} GB"
                )
        except OpclaimsError as error:
            model.failure = error
            yield f"{model.name}: {error}"
        else:
            free -= needed
            reachable.append(model)
    for model in reachable:
        try:
            _ = model.setup
            check_loadable(model.checkpoint, *model.device_and_dtype)
        except OpclaimsError as error:
            yield f"{model.name}: {error}"


def device_notice(device: str | None) -> str | None:
    """Why a run that would take the GPU by default does not."""
    from opclaims.engine.devices import gpu_trouble

    trouble = None if device else gpu_trouble()
    return trouble and f"running on the cpu, since the GPU cannot be used: {trouble}"
