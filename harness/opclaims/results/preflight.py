"""Before any measuring: can every model be fetched, stored and held in memory?"""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from opclaims.errors import OpclaimsError
from opclaims.folders import cache_folder
from opclaims.results.sources import SavedModel


def problems(models: Sequence[SavedModel]) -> Iterator[str]:
    """Access and disk are checked for all the models before any is downloaded."""
    if not models:
        return
    from huggingface_hub.constants import HF_HUB_CACHE

    from opclaims.engine.checkpoint import bytes_to_fetch
    from opclaims.engine.devices import check_loadable

    free, reachable = _free_bytes(Path(HF_HUB_CACHE)), []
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
            check_loadable(model.checkpoint, *model.device_and_dtype, model.spread)
        except OpclaimsError as error:
            yield f"{model.name}: {error}"


def shape_of(model: SavedModel) -> tuple[int, int] | None:
    """Its depth and width, if they can be told without loading it. The loading will say what is wrong."""
    from opclaims.engine.configs import config_in

    try:
        config = config_in(model.checkpoint.base.folder).get_text_config()
        return int(config.num_hidden_layers), int(config.hidden_size)
    except Exception:
        return None


def storage_notice(needed: int) -> str | None:
    """It is no refusal, since a run may select less, or find some of it there."""
    if needed <= (free := _free_bytes(cache_folder())):
        return None
    there = f"{cache_folder()} has {free / 1e9:.1f} GB free; OPCLAIMS_CACHE names another folder"
    return f"a whole run puts up to {needed / 1e9:.1f} GB in the cache, and {there}"


def _free_bytes(folder: Path) -> int:
    return shutil.disk_usage(next(at for at in (folder, *folder.absolute().parents) if at.exists())).free


def device_notice(device: str | None) -> str | None:
    """Why a run that would take the GPU by default does not."""
    from opclaims.engine.devices import gpu_trouble

    trouble = None if device else gpu_trouble()
    return trouble and f"running on the cpu, since the GPU cannot be used: {trouble}"
