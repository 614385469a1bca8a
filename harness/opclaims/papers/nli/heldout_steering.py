"""Controls for steering: doses scaled to the layer, and the layer and dose chosen on other pairs than those scored."""

import numpy as np
import pandas as pd

from opclaims.analysis.bootstrap import bounded, item_interval
from opclaims.analysis.geometry import unit
from opclaims.catalog.subject import Measurement, Subject
from opclaims.kinds import RATE, about
from opclaims.papers.nli.accuracy import competence
from opclaims.papers.nli.activations import Activations
from opclaims.papers.nli.directions import mean_shift, principal
from opclaims.papers.nli.steerer import Steerer
from opclaims.stimuli.nli import NliTask
from opclaims.terms import Scale, Summary

MULTIPLES = (0.5, 1.0, 2.0)  # of the mean length of the operation's deltas at the layer
_SELECTION_PAIRS = 20
_DIRECTIONS = {
    "caa": "the mean difference",
    "caa_every_position": "the mean difference at every token",
    "svd": "the singular vector",
    "svd_negated": "the negated singular vector",
    "svd_uncentred": "the uncentred singular vector",
    "svd_better_sign": "the singular vector with its better sign",
    "label": "the labels' output embeddings",
    "random": "random directions",
}


def heldout_steering(subject: Subject, task: NliTask, scale: Scale) -> Measurement:
    data = Activations(subject, task)
    if not (skill := competence(data))["can_do_task"].value:
        return Measurement(pd.DataFrame(), skill)
    steerer = Steerer(data)
    caa, svd = steerer.fitted(mean_shift), steerer.fitted(principal)
    uncentred = steerer.fitted(lambda deltas: principal(deltas, centred=False))
    sizes = steerer.fitted(lambda deltas: np.linalg.norm(deltas, axis=1).mean(keepdims=True))
    label_rows, tables = data.label_rows, []
    random = {f"random {seed}": vectors for seed, vectors in enumerate(steerer.random())}
    for regime, operation in steerer.cases():
        build, test = steerer.build[operation], steerer.test[operation]
        label = unit((label_rows[data.after[build]] - label_rows[data.before[build]]).mean(0))
        searched = {
            "caa": caa[operation],
            "svd": svd[operation],
            "svd_negated": -svd[operation],
            "label": label,
            **random,
        }
        doses = sizes[operation] * np.array(MULTIPLES)[:, None, None]
        tried = np.array([doses * vectors for vectors in searched.values()])  # direction, multiple, layer, width
        outcome = steerer.sweep(regime, steerer.selection[operation][:_SELECTION_PAIRS], list(np.concatenate(tried)))
        scores = outcome.flipped.mean(0).reshape(tried.shape[:3])
        chosen = {name: np.unravel_index(own.argmax(), own.shape) for name, own in zip(searched, scores, strict=True)}
        vectors = {name: own[chosen[name]] for name, own in zip(searched, tried, strict=True)}
        # The other readings of the paper, at the setting already chosen.
        chosen |= {"svd_uncentred": chosen["svd"], "caa_every_position": chosen["caa"]}
        vectors |= {
            "svd_uncentred": (doses * uncentred[operation])[chosen["svd"]],
            "caa_every_position": vectors["caa"],
        }
        edits = [
            steerer.edit(regime, int(chosen[name][1]), vectors[name], name == "caa_every_position") for name in chosen
        ]
        flipped = steerer.run(regime, test, [edits] * len(test)).flipped
        for (name, (multiple, layer)), own in zip(chosen.items(), flipped.T, strict=True):
            direction, _, seed = name.partition(" ")
            setting = {"direction": direction, "seed": int(seed or 0), "layer": layer, "multiple": MULTIPLES[multiple]}
            tables.append(
                pd.DataFrame(
                    {"regime": regime, "operation": data.names[operation], **setting, "pair": test, "flipped": own}
                )
            )
    rows = pd.concat(tables, ignore_index=True)
    rates = {regime: about(regime, _rates(data, part)) for regime, part in rows.groupby("regime")}
    return Measurement(rows, {**skill, "guard": steerer.guard, **rates})


def _rates(data: Activations, rows: pd.DataFrame) -> Summary:
    flips = {
        name: part.pivot(index="pair", columns="seed", values="flipped") for name, part in rows.groupby("direction")
    }
    hits, pairs = {name: own.to_numpy(float) for name, own in flips.items()}, flips["caa"].index.to_numpy()
    hits["svd_better_sign"] = max(hits["svd"], hits["svd_negated"], key=np.mean)
    rates = {name: data.over.rate_of_draws(own, pairs) for name, own in hits.items()}

    def lead(name: str) -> Summary:
        figure = RATE(f"the mean difference's lead in flips over {_DIRECTIONS[name]}", rates["caa"] - rates[name])
        return bounded(figure, item_interval((hits["caa"] - hits[name]).mean(1)))

    return {
        "flip_rate": {name: RATE(f"held-out pairs flipped by {_DIRECTIONS[name]}", own) for name, own in rates.items()},
        "caa_flip_rate_over": {name: lead(name) for name in ("random", "label", "svd_better_sign")},
    }
