"""Every experiment by name. Its module is imported only when it has to run."""

from importlib import import_module
from typing import NamedTuple

from opclaims.experiments.subject import Measurement, Scale, Subject, Summary
from opclaims.stimuli.domains import Domain, Paper
from opclaims.stimuli.extras import Extras


class Experiment(NamedTuple):
    module: str  # under opclaims.experiments
    name: str  # of the function in that module
    extras: tuple[str, ...] = ()  # further stimuli that the function takes by keyword
    uses: tuple[str, ...] = ()  # experiments whose summaries it takes by keyword
    needs: tuple[str, ...] = ()  # features that the domain must have

    @property
    def paper(self) -> Paper:
        return "nli" if self.module.startswith("nli.") else "operators"

    def suits(self, domain: Domain) -> bool:
        return domain.paper == self.paper and all(domain.stimuli.features[need] for need in self.needs)

    @property
    def import_path(self) -> str:
        return f"opclaims.experiments.{self.module}"

    def further_stimuli(self, extras: Extras) -> dict[str, object]:
        return {name: getattr(extras, name) for name in self.extras}

    def run(self, subject: Subject, domain: Domain, scale: Scale, extras: Extras, **earlier: Summary) -> Measurement:
        function = getattr(import_module(self.import_path), self.name)
        measurement: Measurement = function(subject, domain.stimuli, scale, **self.further_stimuli(extras), **earlier)
        return measurement


EXPERIMENTS = {
    experiment.name: experiment
    for experiment in [
        Experiment("operators.swap", "swap"),
        Experiment("operators.swap", "heldout"),
        Experiment("operators.nulls", "permuted"),
        Experiment("operators.nulls", "nulls"),
        Experiment("operators.composition", "composition"),
        Experiment("operators.composition", "single_layer"),
        Experiment("operators.composition", "trajectory"),
        Experiment("operators.composition", "equivalence"),
        Experiment("operators.coverage", "coverage"),
        Experiment("operators.geometry", "geometry"),
        Experiment("operators.labellings", "labellings", needs=("third operator",)),
        Experiment("operators.labellings", "answer_vector"),
        Experiment("operators.sites", "sites", extras=("prose",)),
        Experiment("operators.dose", "dose", extras=("prose",)),
        Experiment("operators.generation", "generation"),
        Experiment("operators.generation", "calibration"),
        Experiment("operators.audit", "audit"),
        Experiment("operators.marker", "marker", needs=("syncretic", "third operator")),
        Experiment("operators.transfer", "partitions"),
        Experiment("operators.transfer", "frames", needs=("frames",)),
        Experiment("operators.transfer", "wording", needs=("rewording",)),
        Experiment("operators.calibrated", "calibrated"),
        Experiment("operators.competence", "competence"),
        Experiment("operators.sweep", "sweep"),
        Experiment("lens.states", "lens_fit", extras=("lens_text",)),
        Experiment("lens.states", "lens_plane", extras=("lens_text",)),
        Experiment("lens.states", "lens_geometry", extras=("lens_text",)),
        Experiment("lens.readouts", "lens_bridges", extras=("lens_text", "lens_stimuli")),
        Experiment("lens.readouts", "lens_forms", extras=("lens_text", "lens_stimuli")),
        Experiment("lens.readouts", "lens_number", extras=("lens_text", "lens_stimuli")),
        Experiment("nli.selectivity", "selectivity"),
        Experiment("nli.crossfit", "crossfit"),
        Experiment("nli.accuracy", "accuracy", extras=("hypernyms",)),
        Experiment("nli.lengths", "lengths"),
        Experiment("nli.decoding", "decoding"),
        Experiment("nli.shortcuts", "shortcuts", extras=("crossed",), uses=("decoding",)),
        Experiment("nli.clusters", "clusters"),
        Experiment("nli.labels", "labels", uses=("selectivity",), needs=("label groups",)),
        Experiment("nli.localisation", "localisation"),
        Experiment("nli.directions", "alignment"),
        Experiment("nli.steering", "steering"),
        Experiment("nli.heldout_steering", "heldout_steering"),
        Experiment("nli.contamination", "contamination"),
    ]
}
