"""Find the snapshots that a study is compared with."""

from dataclasses import dataclass
from pathlib import Path

from opclaims.errors import DataError, OpclaimsError
from opclaims.folders import SNAPSHOTS
from opclaims.records.files import STIMULI, read_record
from opclaims.results.models import model_folder
from opclaims.results.study import Study
from opclaims.stimuli.domains import Domain
from opclaims.terms import Scale


def dtype_and_scale(study: Study) -> str:
    """The name of a folder under the model's."""
    return f"{study.source.setup['dtype']}{_ending(study.scale, study.seed)}"


def _ending(scale: Scale, seed: int) -> str:
    return f"-{scale}" + f"-seed{seed}" * bool(seed)


@dataclass(frozen=True)
class Baselines:
    root: Path
    with_shipped: bool = True  # read the snapshots that come with opclaims where `root` has none
    other: str | None = None  # another model whose snapshots are the baseline

    def own(self, study: Study, place: Path) -> Path:
        """Where the study's own snapshot is recorded."""
        return self.root / study.choice.folder / dtype_and_scale(study) / place

    def find(self, study: Study, place: Path, seed: int | None = None) -> Path | None:
        """`seed` is by default the study's."""
        paths = (folder / place for folder in self._folders(study, study.seed if seed is None else seed))
        return next((path for path in paths if path.is_file()), None)

    def files(self, study: Study) -> list[Path]:
        """Every snapshot that the study could be compared with."""
        return [path for folder in self._folders(study, study.seed) for path in folder.rglob("*.json")]

    def prompt(self, study: Study, domain: Domain) -> str | None:
        """The one that the study's baseline was asked with. Before there was a choice, that was the first."""
        place = Path(domain.folder, STIMULI)
        if not (path := self.find(study, place) or self.find(study, place, seed=0)):
            return None
        try:
            name: str = read_record(path).get("prompt", next(iter(domain.prompts)))
        except DataError:  # the snapshot's own test reports that, or records it again
            return None
        return name if name in domain.prompts else None

    def _folders(self, study: Study, seed: int) -> list[Path]:
        ending = _ending(study.scale, seed)
        name = study.source.setup["dtype"] + ending
        if self.other:  # at the study's dtype if it was recorded at that
            recorded = (folder for folder in self._other_folders() if folder.name.endswith(ending))
            return sorted(recorded, key=lambda folder: folder.name != name)
        return [root / study.choice.folder / name for root in self._roots]

    def other_scale(self, asked: Scale | None) -> Scale | None:
        """The scale at which to compare with the other model: the one asked for, else the quickest recorded."""
        if not self.other:
            return asked
        recorded = [scale for scale in Scale if any(scale in at.name.split("-") for at in self._other_folders())]
        if not recorded or (asked and asked not in recorded):
            at_scale = f" at {asked} scale" if recorded else ""
            raise OpclaimsError(f"--baseline {self.other}: {self.root} has no snapshots of that model{at_scale}")
        return asked or recorded[0]

    @property
    def _roots(self) -> list[Path]:
        return [self.root, SNAPSHOTS] if self.with_shipped else [self.root]

    def _other_folders(self) -> list[Path]:
        """`other` may be a hub id, the part after its slash, a local model, or a folder's name under the root."""
        name = model_folder(self.other or "")
        models = [folder for root in self._roots for folder in sorted(root.glob("*/"))]
        chosen = [folder for folder in models if folder.name == name]
        chosen = chosen or [folder for folder in models if folder.name.endswith(f"--{name}")]
        if len({folder.name for folder in chosen}) > 1:
            raise OpclaimsError(f"--baseline {self.other} could be {' or '.join(folder.name for folder in chosen)}")
        return [kind for folder in chosen for kind in sorted(folder.glob("*/"))]
