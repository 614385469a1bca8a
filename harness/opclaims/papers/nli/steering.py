"""RQ2: the paper's sweep over layers and doses, with its maxima taken on the test pairs."""

from itertools import product

import numpy as np
import pandas as pd

from opclaims.analysis.ranks import sign_flip
from opclaims.catalog.subject import Measurement, Subject
from opclaims.papers.nli.accuracy import competence
from opclaims.papers.nli.activations import Activations
from opclaims.papers.nli.directions import mean_shift, principal
from opclaims.papers.nli.steerer import Steerer
from opclaims.papers.nli.terms import Regime
from opclaims.stimuli.nli import LABELS, NliTask
from opclaims.terms import Scale, Summary

DOSES, SMALL_DOSES = (5.0, 10.0, 20.0), (0.5, 1.0, 2.0)


def steering(subject: Subject, task: NliTask, scale: Scale) -> Measurement:
    data = Activations(subject, task)
    if not (skill := competence(data))["can_do_task"]:
        return Measurement(pd.DataFrame(), skill)
    steerer = Steerer(data)
    fitted = {"caa": steerer.fitted(mean_shift), "svd": steerer.fitted(principal)}
    random, tables = steerer.random(), []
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
    rows = pd.concat(tables, ignore_index=True)
    survivals = (
        steerer.model.surviving_share(
            data.read(f"clean/{layer}")[: len(data.names)], min(DOSES) * fitted["caa"][:, layer]
        )
        for layer in range(data.depth)
        if fitted["caa"][:, layer].any()
    )
    summary = {
        **skill,
        "guard": steerer.guard,
        **{regime: _best(part) | _patch(steerer, regime) for regime, part in rows.groupby("regime")},
        "least_surviving_share": min(survivals),
    }
    return Measurement(rows, summary)


def _best(rows: pd.DataFrame) -> Summary:
    """Each direction's best rate over layers and doses. Each random seed gets the same search."""

    def table(doses: tuple[float, ...]) -> pd.DataFrame:
        best = rows[rows.alpha.isin(doses)].groupby(["operation", "direction", "seed"]).flip_rate.max()
        return best.groupby(["operation", "direction"]).mean().unstack()

    best = table(DOSES)
    return {
        "flip_rate": best.mean().to_dict(),
        "small_dose_flip_rate": table(SMALL_DOSES).mean().to_dict(),
        "flip_rate_by_operation": best.to_dict("index"),
        "highest_flip_rate": best[["caa", "svd"]].to_numpy().max(),
        "caa_against_svd": sign_flip((best.caa - best.svd).tolist()),
    }


def _patch(steerer: Steerer, regime: Regime) -> Summary:
    """The positive control: each pair's own whole delta, added at three quarters of the depth."""
    layer, pairs = 3 * (steerer.data.depth - 1) // 4, np.concatenate(steerer.test)
    edits = [[steerer.edit(regime, layer, delta)] for delta in steerer.data.deltas("residual", layer)[pairs]]
    return {"own_delta_flip_rate": steerer.run(regime, pairs, edits).flipped.mean()}
