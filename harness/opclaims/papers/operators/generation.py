"""Section 4.2: what the model says against the dose, and a dose calibrated on other operands."""

import numpy as np
import pandas as pd

from opclaims.analysis.resampling import generator, peak
from opclaims.catalog.subject import Measurement, Subject
from opclaims.kinds import COUNT, MARGIN, PLACE, RATE, Figure, about
from opclaims.papers.operators.paradigm import CALIBRATED_DOSE, DOSE, QUERY, Band, Paradigm
from opclaims.papers.operators.readout import LONG, SHORT, Condition, measure
from opclaims.papers.operators.splits import shuffled_halves
from opclaims.papers.operators.summaries import by
from opclaims.stimuli.grid import Grid
from opclaims.terms import Scale, Summary

CURVE_DOSES = [0.0, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0]
CALIBRATION_DOSES = [0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 4.0, 8.0]
_SITES = {"band": ("band", None), "single": ("single", QUERY), "band_query": ("band", QUERY)}
_WORDS = {"band": "over the band", "single": "at one layer", "band_query": "over the band at the query token"}
_SEEDS = range(100, 105)


def generation(subject: Subject, grid: Grid, scale: Scale, *, layers: Band = None) -> Measurement:
    """Short decodes over the paper's curve."""
    paradigm = Paradigm(subject, grid, band=layers)
    operands = paradigm.spread(scale.pick(4, None))
    rows = _sweep(paradigm, operands, list(_SITES), CURVE_DOSES, SHORT)
    summary: Summary = paradigm.guard(operands) | {"ceiling": _ceiling(paradigm, rows)}
    summary |= {site: about(_WORDS[site], _curve(paradigm, part)) for site, part in by(rows, "site").items()}
    return Measurement(rows, summary)


def calibration(subject: Subject, grid: Grid, scale: Scale, *, layers: Band = None) -> Measurement:
    """Choose the dose on half of the operands and score long decodes on the rest, over five splits."""
    paradigm = Paradigm(subject, grid, band=layers)
    operands = paradigm.spread(scale.pick(4, None))
    rows = _sweep(paradigm, operands, ["band", "single"], [0.0, *CALIBRATION_DOSES], LONG)
    names = [paradigm.operands[operand] for operand in operands]
    summary: Summary = paradigm.guard(operands) | {"ceiling": _ceiling(paradigm, rows)}
    for site, part in by(rows[rows.alpha > 0], "site").items():
        halves = [shuffled_halves(names, seed)[0] for seed in _SEEDS]
        splits = pd.DataFrame([_calibrate(part, half) for half in halves])
        tested = (
            part[~part.operand.isin(half) & (part.alpha == at)] for half, at in zip(halves, splits.dose, strict=True)
        )
        pooled = pd.concat(tested)
        rate = paradigm.over.rate(pooled, pooled.says_target)
        figures = {
            "says_target": RATE(
                "a dose chosen on other operands says the target", rate - rate[0] + splits.says_target.mean()
            ),
            "least_says_target": RATE.exact("that rate on the worst split", splits.says_target.min()),
            "most_says_target": RATE.exact("that rate on the best split", splits.says_target.max()),
            "dose": PLACE.exact("the dose chosen most often", splits.dose.mode()[0]),
            "splits_with_that_dose": COUNT.exact("splits of five that choose it", splits.dose.value_counts().max()),
            "splits_confirmed": COUNT.exact("splits of five whose test half agrees", splits.confirmed.sum()),
        }
        summary[site] = about(_WORDS[site], figures)
    return Measurement(rows, summary)


def frozen_dose(subject: Subject, grid: Grid, scale: Scale, *, layers: Band = None) -> Measurement:
    """The band's dose chosen once, on a few operands; then it and the overdose alone, and so on many more."""
    paradigm = Paradigm(subject, grid, band=layers)
    order = generator(paradigm.seed, "dose").permutation(len(paradigm.operands)).tolist()
    choosing = min(scale.pick(6, 12), len(order) // 2)
    tried = _sweep(paradigm, order[:choosing], ["band"], CALIBRATION_DOSES, LONG)
    dose, tested = tried.groupby("alpha").says_target.mean().idxmax(), order[choosing:][: scale.pick(16, 64)]
    rows = _sweep(paradigm, tested, ["band"], sorted({0.0, dose, DOSE}), LONG)
    parts = by(rows, "alpha")
    said = {alpha: paradigm.over.rate(part, part.says_target) for alpha, part in parts.items()}
    summary = {
        **paradigm.guard(tested),
        "ceiling": _ceiling(paradigm, rows),
        "dose": PLACE.exact("the dose chosen on other operands", dose),
        "calibrated": RATE("a dose chosen on other operands says the target", said[dose]),
        "overdose": RATE("dose 4 says the target", said[DOSE]),
        # Rates move in steps, and so can hide a fault from the snapshot.
        "overdose_margin": MARGIN("the margin at dose 4", paradigm.over.mean(parts[DOSE], parts[DOSE].margin)),
    }
    return Measurement(pd.concat({"choice": tried, "test": rows}, names=["part"]).reset_index(level=0), summary)


def _ceiling(paradigm: Paradigm, rows: pd.DataFrame) -> Figure:
    clean = rows[rows.alpha == 0]
    return RATE("clean prompts say their own answer", paradigm.over.rate(clean, clean.says_source))


def _curve(paradigm: Paradigm, rows: pd.DataFrame) -> Summary:
    parts, over = by(rows, "alpha"), paradigm.over
    said = {alpha: over.rate(part, part.says_target) for alpha, part in parts.items()}
    margins = {alpha: over.mean(part, part.margin) for alpha, part in parts.items()}
    points = {
        alpha: {
            "says_target": RATE(f"dose {alpha:g} says the target", said[alpha]),
            "shift": MARGIN(f"the shift in the margin at dose {alpha:g}", margins[alpha] - margins[0.0]),
        }
        for alpha in parts
    }
    named = {"zero": 0.0, "least": CALIBRATED_DOSE, "overdose": DOSE, "most": CURVE_DOSES[-1]}
    most, best = peak(np.stack(list(said.values()), 1), list(said))
    return {
        "by_dose": {f"{alpha:g}": figures for alpha, figures in points.items()},
        **{name: points[alpha] for name, alpha in named.items()},
        "peak": {"says_target": RATE("the best dose says the target", most), "dose": PLACE("the best dose", best)},
    }


def _sweep(paradigm: Paradigm, operands: list[int], sites: list[str], doses: list[float], tokens: int) -> pd.DataFrame:
    cells = paradigm.cells_of(operands)
    conditions = [
        Condition({"site": site, "alpha": alpha}, paradigm.steer_site(*_SITES[site], alpha) if alpha else None, cells)
        for site in sites
        for alpha in doses
    ]
    return measure(paradigm, conditions, generate=tokens)


def _calibrate(rows: pd.DataFrame, operands: list[str]) -> Summary:
    inside = rows.operand.isin(operands)
    fitted, tested = (
        half.groupby("alpha").says_target.mean().reindex(CALIBRATION_DOSES, fill_value=0.0)
        for half in (rows[inside], rows[~inside])
    )
    dose = fitted.idxmax()
    # A dose that never produces the answer confirms nothing, though it ties for best.
    return {"dose": dose, "says_target": tested[dose], "confirmed": tested.idxmax() == dose and tested[dose] > 0}
