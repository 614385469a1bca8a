"""RQ2: the paper's sweep over layers and doses, with its maxima taken on the test pairs."""

from collections import defaultdict
from itertools import product

import numpy as np
import pandas as pd

from opclaims.analysis.extremes import largest
from opclaims.analysis.ranks import sign_flip
from opclaims.analysis.resampling import Draws
from opclaims.catalog.subject import Measurement, Subject
from opclaims.kinds import COUNT, ORDER, RATE, SHARE, about
from opclaims.papers.nli.accuracy import competence
from opclaims.papers.nli.activations import Activations
from opclaims.papers.nli.directions import mean_shift, principal
from opclaims.papers.nli.steerer import Steerer
from opclaims.papers.nli.terms import REGIMES, Regime
from opclaims.stimuli.nli import LABELS, NliTask
from opclaims.terms import Scale, Summary

DOSES, SMALL_DOSES = (5.0, 10.0, 20.0), (0.5, 1.0, 2.0)
_DIRECTIONS = {"caa": "the mean difference", "svd": "the singular vector", "random": "random directions"}
_CONTEST = {
    "wins": (COUNT, "operations won"),
    "losses": (COUNT, "operations lost"),
    "win_rate": (ORDER, "the share of operations won"),
    "difference": (RATE, "the mean lead in flips"),
    "standard_error": (RATE, "that lead's standard error over operations"),
    "p": (ORDER, "the sign-flip p"),
}

Rates = dict[str, Draws]  # by direction


def steering(subject: Subject, task: NliTask, scale: Scale) -> Measurement:
    data = Activations(subject, task)
    if not (skill := competence(data))["can_do_task"].value:
        return Measurement(pd.DataFrame(), skill)
    steerer = Steerer(data)
    fitted = {"caa": steerer.fitted(mean_shift), "svd": steerer.fitted(principal)}
    random, tables = steerer.random(), []
    best: dict[tuple[Regime, tuple[float, ...]], list[Rates]] = defaultdict(list)
    for regime, operation in steerer.cases():
        tried = {(name, 0, dose): dose * fitted[name][operation] for name in fitted for dose in SMALL_DOSES + DOSES}
        tried |= {("random", seed, dose): dose * vectors for seed, vectors in enumerate(random) for dose in DOSES}
        outcome = steerer.sweep(regime, steerer.test[operation], list(tried.values()))
        settings = [(*setting, layer) for setting, layer in product(tried, range(data.depth))]
        tables.append(
            pd.DataFrame(settings, columns=["direction", "seed", "alpha", "layer"]).assign(
                regime=regime,
                operation=data.names[operation],
                flip_rate=outcome.flipped.mean(0),
                conditional_flip_rate=outcome.flipped.sum(0) / max(1, (outcome.before != outcome.target).sum()),
                stray_rate=outcome.strayed.mean(0),
                **{f"{label}_rate": (outcome.after == index).mean(0) for index, label in enumerate(LABELS)},
            )
        )
        for doses in (DOSES, SMALL_DOSES):
            searched = tables[-1][tables[-1].alpha.isin(doses)]
            best[regime, doses].append(_at_best(data, searched, outcome.flipped, steerer.test[operation]))
    survivals = (
        steerer.model.surviving_share(
            data.read(f"clean/{layer}")[: len(data.names)], min(DOSES) * fitted["caa"][:, layer]
        )
        for layer in range(data.depth)
        if fitted["caa"][:, layer].any()
    )
    summary: Summary = {
        **skill,
        "guard": steerer.guard,
        **{
            str(regime): about(
                regime, _rates(data, best[regime, DOSES], best[regime, SMALL_DOSES]) | _patch(steerer, regime)
            )
            for regime in REGIMES
        },
        "least_surviving_share": SHARE.exact("the least share of a dose that survives rounding", min(survivals)),
    }
    return Measurement(pd.concat(tables, ignore_index=True), summary)


def _at_best(data: Activations, settings: pd.DataFrame, flipped: np.ndarray, pairs: np.ndarray) -> Rates:
    """Each direction's rate at its best layer and dose. Each random seed gets the same search."""
    chosen = settings.groupby(["direction", "seed"]).flip_rate.idxmax()
    return {name: data.over.rate_of_draws(flipped[:, own], pairs) for name, own in chosen.groupby("direction")}


def _rates(data: Activations, large: list[Rates], small: list[Rates]) -> Summary:
    """Each list has an entry for each operation."""

    def flips(rates: list[Rates], where: str) -> Summary:
        means = {name: np.mean([own[name] for own in rates], 0) for name in rates[0]}
        return {name: RATE(f"pairs flipped by {_DIRECTIONS[name]}{where}", draws) for name, draws in means.items()}

    caa, svd = (np.stack([own[name] for own in large], 1) for name in ("caa", "svd"))
    contest = pd.DataFrame(map(sign_flip, (caa - svd).tolist()))
    return {
        "flip_rate": flips(large, " at the paper's doses"),
        "small_dose_flip_rate": flips(small, " at doses of 2 and under"),
        "flip_rate_by_operation": {at: flips([own], f", of {at}") for at, own in zip(data.names, large, strict=True)},
        "highest_flip_rate": RATE(
            "the highest rate of any operation and direction", largest(np.stack([caa, svd], 1)).clip(0, 1)
        ),
        "caa_against_svd": about(
            "the mean difference against the singular vector",
            {name: kind(words, contest[name].to_numpy()) for name, (kind, words) in _CONTEST.items()},
        ),
    }


def _patch(steerer: Steerer, regime: Regime) -> Summary:
    """The positive control: each pair's own whole delta, added at three quarters of the depth."""
    layer, pairs = 3 * (steerer.data.depth - 1) // 4, np.concatenate(steerer.test)
    edits = [[steerer.edit(regime, layer, delta)] for delta in steerer.data.deltas("residual", layer)[pairs]]
    rate = steerer.data.over.rate(steerer.run(regime, pairs, edits).flipped[:, 0], pairs)
    return {"own_delta_flip_rate": RATE("pairs flipped by their own difference", rate)}
