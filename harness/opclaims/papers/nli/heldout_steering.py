"""Steering on any model's scale: each direction's layer and dose are chosen on other pairs than those scored."""

import numpy as np
import pandas as pd

from opclaims.analysis.bootstrap import bounded, item_interval
from opclaims.analysis.geometry import unit
from opclaims.analysis.resampling import Draws, generator
from opclaims.catalog.subject import Measurement, Subject
from opclaims.kinds import COUNT, PLACE, RATE, about
from opclaims.papers.nli.accuracy import competence
from opclaims.papers.nli.activations import Activations
from opclaims.papers.nli.directions import mean_length, mean_shift, principal
from opclaims.papers.nli.search import Setting, Trial, best_settings
from opclaims.papers.nli.steerer import HALF, RANDOM_SEEDS, ByLayer, Steerer
from opclaims.papers.nli.summaries import OverPremises
from opclaims.papers.nli.terms import Regime
from opclaims.stimuli.nli import NliTask
from opclaims.terms import Scale, Summary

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
    steerer = Steerer(data, HALF)
    caa, svd, sizes = (steerer.fitted(fit) for fit in (mean_shift, principal, mean_length))
    uncentred = steerer.fitted(lambda deltas: principal(deltas, centred=False))
    label_rows, tables = data.label_rows, []
    for regime, operation in steerer.cases():
        drawn = generator(subject.seed, "steering", operation).standard_normal((RANDOM_SEEDS, *caa.shape[1:]))
        random = {f"random {seed}": vectors for seed, vectors in enumerate(unit(drawn))}
        build, test = steerer.build[operation], steerer.test[operation]
        label = unit((label_rows[data.after[build]] - label_rows[data.before[build]]).mean(0))
        searched = {"caa": caa[operation], "svd": svd[operation], "svd_negated": -svd[operation], "label": label}
        scaled = {name: sizes[operation] * vectors for name, vectors in (searched | random).items()}
        chosen = _chosen(steerer, regime, operation, scaled)
        # The other readings of the paper, at the setting already chosen.
        chosen |= {"svd_uncentred": chosen["svd"], "caa_every_position": chosen["caa"]}
        scaled |= {"svd_uncentred": sizes[operation] * uncentred[operation], "caa_every_position": scaled["caa"]}
        edits = [
            steerer.edit(regime, layer, multiple * scaled[name][layer], name == "caa_every_position")
            for name, (multiple, layer) in chosen.items()
        ]
        flipped = steerer.run(regime, test, [edits] * len(test)).flipped
        for (name, setting), own in zip(chosen.items(), flipped.T, strict=True):
            direction, _, seed = name.partition(" ")
            case = {
                "regime": regime,
                "operation": data.names[operation],
                "direction": direction,
                "seed": int(seed or 0),
            }
            tables.append(pd.DataFrame({**case, **setting._asdict(), "pair": test, "flipped": own}))
    rows = pd.concat(tables, ignore_index=True)
    rows["answered"] = data.answered[rows.pair]
    by_regime = {regime: about(regime, _rates(data, part) | _settings(part)) for regime, part in rows.groupby("regime")}
    return Measurement(rows, {**skill, "guard": steerer.guard, **by_regime, "answered": _on_answered(data, rows)})


def _chosen(steerer: Steerer, regime: Regime, operation: int, vectors: dict[str, ByLayer]) -> dict[str, Setting]:
    pairs = steerer.selection(operation, _SELECTION_PAIRS)

    def score(trials: list[Trial]) -> np.ndarray:
        """Where nothing flips, how near the target comes shows where to look further."""
        edits = [steerer.edit(regime, layer, multiple * vectors[name][layer]) for name, (multiple, layer) in trials]
        outcome = steerer.run(regime, pairs, [edits] * len(pairs))
        scores: np.ndarray = np.where(outcome.flipped.any(0), outcome.flipped.mean(0), outcome.chance.mean(0) - 1)
        return scores

    return best_settings(list(vectors), steerer.data.depth, score)


def _hits(rows: pd.DataFrame) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """[pair, seed] for each direction, and those pairs."""
    flips = {
        name: part.pivot(index="pair", columns="seed", values="flipped") for name, part in rows.groupby("direction")
    }
    return {str(name): own.to_numpy(float) for name, own in flips.items()}, flips["caa"].index.to_numpy()


def flip_rate(over: OverPremises, hits: np.ndarray, pairs: np.ndarray) -> Draws:
    """`hits` are [pair, seed]. Each operation has random directions of its own: three for all would bound nothing."""
    rate = over.rate(hits.mean(1), pairs)
    if hits.shape[1] == 1:
        return rate
    by_direction = [hits[at].mean(0) for own in over.members if (at := np.isin(pairs, own)).any()]
    draws: Draws = rate + over.items.luck(np.concatenate(by_direction), "direction")
    return draws.clip(0, 1)


def _rates(data: Activations, rows: pd.DataFrame) -> Summary:
    hits, pairs = _hits(rows)
    hits["svd_better_sign"] = max(hits["svd"], hits["svd_negated"], key=np.mean)
    rates = {name: flip_rate(data.over, own, pairs) for name, own in hits.items()}

    def lead(name: str) -> Summary:
        figure = RATE(f"the mean difference's lead in flips over {_DIRECTIONS[name]}", rates["caa"] - rates[name])
        return bounded(figure, item_interval((hits["caa"] - hits[name]).mean(1)))

    return {
        "flip_rate": {name: RATE(f"held-out pairs flipped by {_DIRECTIONS[name]}", own) for name, own in rates.items()},
        "caa_flip_rate_over": {name: lead(name) for name in ("random", "label", "svd_better_sign")},
    }


def _settings(rows: pd.DataFrame) -> Summary:
    own = rows[rows.direction.isin(["caa", "svd"])].groupby(["direction", "operation"])[list(Setting._fields)].first()
    return {
        column: {
            name: PLACE.exact(f"the {column} chosen for {_DIRECTIONS[name]}", own.loc[name, column].to_dict())
            for name in ("caa", "svd")
        }
        for column in own
    }


def _on_answered(data: Activations, rows: pd.DataFrame) -> Summary:
    """Only these pairs can flip in both regimes, so only on them can the two be compared."""
    summary: Summary = {"pairs": COUNT.exact("test pairs", rows[rows.answered].pair.nunique())}
    for regime, part in rows[rows.answered].groupby("regime"):
        hits, pairs = _hits(part)
        summary[regime] = {
            name: RATE(f"{regime} flips by {_DIRECTIONS[name]}", flip_rate(data.over, hits[name], pairs))
            for name in ("caa", "svd", "random")
        }
    return about("on pairs that the model answers rightly", summary)
