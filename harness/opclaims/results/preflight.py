"""Before any measuring: can every model be fetched, stored and held in memory?"""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from opclaims.errors import OpclaimsError
from opclaims.results.study import Study


def problems(studies: Sequence[Study]) -> Iterator[str]:
    """Access and disk are checked for all the models before any is downloaded."""
    if not studies:
        return
    from huggingface_hub.constants import HF_HUB_CACHE

    from opclaims.engine.checkpoint import bytes_to_fetch
    from opclaims.engine.devices import check_loadable

    free = shutil.disk_usage(
        next(at for at in (Path(HF_HUB_CACHE), *Path(HF_HUB_CACHE).absolute().parents) if at.exists())
    ).free
    reachable = []
    for study in studies:
        try:
            if (needed := bytes_to_fetch(study.choice.name)) > free:
                raise OpclaimsError(
                    f"its download needs {needed / 1e9:.1f} GB, and {HF_HUB_CACHE} has {free / 1e9:.1f} GB"
                )
        except OpclaimsError as error:
            study.give_up(error)
            yield f"{study.choice.name}: {error}"
        else:
            free -= needed
            reachable.append(study)
    for study in reachable:
        try:
            _ = study.setup
            check_loadable(study.checkpoint, *study.device_and_dtype)
        except OpclaimsError as error:
            yield f"{study.choice.name}: {error}"
