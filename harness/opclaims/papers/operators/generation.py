"""Section 4.2: what the model says against the dose, and a dose calibrated on other operands."""

import pandas as pd

from opclaims.catalog.subject import Measurement, Subject
from opclaims.papers.operators.paradigm import CALIBRATED_DOSE, DOSE, QUERY, Band, Paradigm
from opclaims.papers.operators.readout import LONG, SHORT, Condition, measure
from opclaims.papers.operators.splits import shuffled_halves
from opclaims.papers.operators.summaries import by, guard
from opclaims.stimuli.grid import Grid
from opclaims.terms import Scale, Summary

CURVE_DOSES = [0.0, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0]
CALIBRATION_DOSES = [0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 4.0, 8.0]
_SITES = {"band": ("band", None), "single": ("single", QUERY), "band_query": ("band", QUERY)}
_SEEDS = range(100, 105)


def generation(subject: Subject, grid: Grid, scale: Scale, *, layers: Band = None) -> Measurement:
    """Short decodes over the paper's curve."""
    paradigm = Paradigm(subject, grid, band=layers)
    operands = paradigm.spread(scale.pick(4, None))
    rows = _sweep(paradigm, operands, list(_SITES), CURVE_DOSES, SHORT)
    clean = rows[rows.alpha == 0]
    summary: Summary = {"guard": guard(paradigm, operands), "ceiling": clean.says_source.mean()}
    for site, part in by(rows, "site").items():
        curve = (
            part.groupby("alpha")[["says_target", "margin"]].mean().assign(shift=lambda at: at.margin - at.margin[0.0])
        )
        named = {"zero": 0.0, "least": CALIBRATED_DOSE, "overdose": DOSE, "most": CURVE_DOSES[-1]}
        summary[site] = {
            "by_dose": {
                f"{alpha:g}": figures.to_dict() for alpha, figures in curve[["says_target", "shift"]].iterrows()
            },
            **{name: curve.loc[alpha, ["says_target", "shift"]].to_dict() for name, alpha in named.items()},
            "peak": {"says_target": curve.says_target.max(), "dose": curve.says_target.idxmax()},
        }
    return Measurement(rows, summary)


def calibration(subject: Subject, grid: Grid, scale: Scale, *, layers: Band = None) -> Measurement:
    """Choose the dose on half of the operands and score long decodes on the rest, over five splits."""
    paradigm = Paradigm(subject, grid, band=layers)
    operands = paradigm.spread(scale.pick(4, None))
    rows = _sweep(paradigm, operands, ["band", "single"], [0.0, *CALIBRATION_DOSES], LONG)
    names = [paradigm.operands[operand] for operand in operands]
    summary: Summary = {"guard": guard(paradigm, operands), "ceiling": rows[rows.alpha == 0].says_source.mean()}
    for site, part in by(rows[rows.alpha > 0], "site").items():
        splits = pd.DataFrame([_calibrate(part, shuffled_halves(names, seed)[0]) for seed in _SEEDS])
        summary[site] = {
            "says_target": splits.says_target.mean(),
            "least_says_target": splits.says_target.min(),
            "most_says_target": splits.says_target.max(),
            "dose": splits.dose.mode()[0],
            "splits_with_that_dose": splits.dose.value_counts().max(),
            "splits_confirmed": splits.confirmed.sum(),
        }
    return Measurement(rows, summary)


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
