"""What a claim needs of a domain."""

from dataclasses import dataclass, replace

from opclaims.stimuli.base import Stimuli
from opclaims.stimuli.domains import Domain
from opclaims.stimuli.grid import Kind
from opclaims.stimuli.nli import NliTask


@dataclass(frozen=True)
class Domains:
    kind: Kind | type[Stimuli]  # a kind of grid, or a type of stimuli
    names: tuple[str, ...] = ()  # only these
    without: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()  # features of the stimuli

    def only(self, *names: str) -> "Domains":
        return replace(self, names=names, without=())

    def having(self, *needs: str) -> "Domains":
        return replace(self, needs=self.needs + needs)

    def is_of_kind(self, stimuli: Stimuli) -> bool:
        if isinstance(self.kind, type):
            return isinstance(stimuli, self.kind)
        return getattr(stimuli, "kind", None) == self.kind

    def admit(self, domain: Domain) -> bool:
        named = domain.name in self.names if self.names else not domain.reserve_for
        if not named or domain.name in self.without or not self.is_of_kind(domain.stimuli):
            return False
        return all(domain.stimuli.features.get(need) for need in self.needs)


RELATIONAL = Domains("relational")
NLI = Domains(NliTask)
