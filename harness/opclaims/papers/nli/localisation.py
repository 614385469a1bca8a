"""RQ4: where the evidence for the label appears, by the logit lens and by direct attribution.

Both read the corrupted prompts, and score the label after the change minus the label before it.
"""

import numpy as np
import pandas as pd

from opclaims.catalog.subject import Measurement, Subject
from opclaims.papers.nli.activations import Activations
from opclaims.stimuli.nli import NliTask
from opclaims.terms import Scale, Summary


def localisation(subject: Subject, task: NliTask, scale: Scale) -> Measurement:
    data = Activations(subject, task)
    pairs = np.arange(len(task.pairs))

    def difference(name: str) -> np.ndarray:
        logits = data.read(name).astype(float)
        found: np.ndarray = logits[:, pairs, data.after] - logits[:, pairs, data.before]
        return found

    values = {name: difference(name) for name in ("lens", "raw_lens", "attention_share", "mlp_share")}
    explained = values["attention_share"].sum(0) + values["mlp_share"].sum(0) + difference("other_share")[0]
    tables = {
        name: pd.DataFrame({column: array[:, data.operations == index].mean(1) for column, array in values.items()})
        for index, name in enumerate(data.names)
    }
    rows = pd.concat(tables, names=["operation", "layer"]).reset_index()
    positive = rows[["attention_share", "mlp_share"]].clip(lower=0).groupby(rows.operation).sum()
    summary = {
        **{
            name: _trajectory(rows.pivot(index="layer", columns="operation", values=name))
            for name in ("lens", "raw_lens")
        },
        "commitment_depth": {name: _commitment(table.lens.to_numpy()) for name, table in tables.items()},
        "attribution": {
            "positive": positive.to_dict("index"),
            "signed": rows.groupby("operation")[["attention_share", "mlp_share"]].sum().to_dict("index"),
            "attention_leads": (positive.attention_share > positive.mlp_share).sum(),
            "mlp_leads": (positive.mlp_share > positive.attention_share).sum(),
            "attention_fraction": positive.attention_share.sum() / (positive.to_numpy().sum() or 1),
            "unexplained": np.abs(explained - values["lens"][-1]).mean(),
        },
    }
    return Measurement(rows, summary)


def _trajectory(by_operation: pd.DataFrame) -> Summary:
    """Of the mean over operations; but `early_size` is any operation's, since two labels' curves can cancel."""
    by_operation = by_operation.set_axis(np.linspace(0, 1, len(by_operation)))
    curve = by_operation.mean(axis=1)
    valleys = curve[(curve < curve.shift(1)) & (curve < curve.shift(-1))]

    def between(low: float, high: float) -> pd.Series:
        """A shallow model may have no layer in the range, and then the nearest stands in."""
        inside = curve.loc[low:high]
        return inside if len(inside) else curve.iloc[[round((low + high) / 2 * (len(curve) - 1))]]

    return {
        "by_layer": curve.tolist(),
        "peak": curve.max(),
        "peak_depth": curve.idxmax(),
        "half_peak_depth": (curve >= curve.max() / 2).idxmax(),
        "early_size": by_operation.loc[:0.549].abs().to_numpy().max(),
        "early_high": between(0, 0.549).max(),
        "middle_low": between(0.55, 0.7).min(),
        "late_high": between(0.701, 1).max(),
        "late_dip": min([0.0, *valleys.loc[0.65:0.8]]),
    }


def _commitment(curve: np.ndarray) -> float:
    """The depth from which the difference stays positive. Past 1 if it ends negative."""
    return float((max(np.flatnonzero(curve <= 0), default=-1) + 1) / (len(curve) - 1))
