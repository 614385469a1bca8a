"""RQ4: where the evidence for the label appears, by the logit lens and by direct attribution.

Both read the corrupted prompts, and score the label after the change minus the label before it. The lens also reads
the label tokens' prior, so `evidence` is what it gains over the clean prompt.
"""

import numpy as np
import pandas as pd

from opclaims.analysis.extremes import largest
from opclaims.analysis.resampling import Draws, ends, peak, quotient
from opclaims.catalog.subject import Measurement, Subject
from opclaims.kinds import COUNT, MARGIN, PLACE, RAW, SHARE, Kind, about
from opclaims.papers.nli.accuracy import competence
from opclaims.papers.nli.activations import Activations
from opclaims.stimuli.nli import NliTask
from opclaims.terms import Scale, Summary

_CURVES = {
    "lens": (MARGIN, "the changed label's lead under the lens"),
    "raw_lens": (RAW, "the changed label's lead without the final norm"),
    "evidence": (MARGIN, "the evidence that the change adds for its label"),
}
_SHARES = {"attention_share": "attention", "mlp_share": "the MLP"}


def localisation(subject: Subject, task: NliTask, scale: Scale) -> Measurement:
    data = Activations(subject, task)
    values = {name: data.lead(name) for name in ("lens", "raw_lens", *_SHARES)}
    values["evidence"] = values["lens"] - data.lead("clean_lens")
    explained = values["attention_share"].sum(0) + values["mlp_share"].sum(0) + data.lead("other_share")[0]
    draws = {name: data.over.by_operation(own.T) for name, own in values.items()}  # [draw, layer, operation]
    index = pd.MultiIndex.from_product([data.names, range(data.depth)], names=["operation", "layer"])
    rows = pd.DataFrame({name: own[0].T.ravel() for name, own in draws.items()}, index).reset_index()
    rows["lens_low"], rows["lens_high"] = (end.T.ravel() for end in ends(draws["lens"]))
    rows["mean_evidence_low"], rows["mean_evidence_high"] = np.tile(ends(draws["evidence"].mean(2)), len(data.names))
    # Past 1 if the lead ends negative.
    committed = ((draws["lens"] <= 0) * np.arange(1, data.depth + 1)[:, None]).max(1) / (data.depth - 1)
    unexplained = np.abs(explained - values["lens"][-1]).mean()
    summary = {
        **competence(data),
        **{name: about(words, _trajectory(kind, draws[name], data.depths)) for name, (kind, words) in _CURVES.items()},
        "commitment_depth": {
            name: PLACE(f"the depth from which the label of {name} stays ahead", own)
            for name, own in zip(data.names, committed.T, strict=True)
        },
        "attribution": {
            **_attribution(data.names, {name: draws[name] for name in _SHARES}),
            "unexplained": MARGIN.exact("what the attributions leave unexplained", unexplained),
        },
    }
    return Measurement(rows, summary)


def _trajectory(kind: Kind, by_operation: Draws, depths: np.ndarray) -> Summary:
    """Of the mean over operations; but a size is any operation's, since two labels' curves can cancel."""
    curve = by_operation.mean(2)
    height, depth = peak(curve, depths)
    inner = curve[:, 1:-1]
    valleys = (inner < curve[:, :-2]) & (inner < curve[:, 2:]) & (depths[1:-1] >= 0.65) & (depths[1:-1] <= 0.8)

    def size_below(limit: float) -> Draws:
        early = by_operation[:, depths < limit]
        return largest(np.stack([early, -early], 1)).clip(min=0)

    def between(low: float, high: float) -> Draws:
        """A shallow model may have no layer in the range, and then the nearest stands in."""
        inside = np.flatnonzero((depths >= low) & (depths <= high)).tolist()
        found: Draws = curve[:, inside or [round((low + high) / 2 * (len(depths) - 1))]]
        return found

    return {
        "by_layer": kind.exact("at each layer", curve[0]),
        "peak": kind("its peak", height),
        "peak_depth": PLACE("the depth of its peak", depth),
        "half_peak_depth": PLACE(
            "the depth at which it reaches half", depths[(curve >= height[:, None] / 2).argmax(1)]
        ),
        "early_size": kind("its largest size below 55% of the depth", size_below(0.55)),
        "size_before_onset": kind("its largest size below 60% of the depth", size_below(0.6)),
        "early_high": kind("its high below 55% of the depth", between(0, 0.549).max(1)),
        "middle_low": kind("its low at 55-70% of the depth", between(0.55, 0.7).min(1)),
        "late_high": kind("its high past 70% of the depth", between(0.701, 1).max(1)),
        "late_dip": kind("its deepest dip below zero at 65-80% of the depth", (inner * valleys).min(1, initial=0)),
    }


def _attribution(names: list[str], shares: dict[str, Draws]) -> Summary:
    def summed(words: str, parts: dict[str, Draws]) -> Summary:
        return {
            name: {
                share: MARGIN(f"the {words} attribution of {_SHARES[share]} for {name}", own[:, :, at].sum(1))
                for share, own in parts.items()
            }
            for at, name in enumerate(names)
        }

    positive = {name: own.clip(min=0) for name, own in shares.items()}
    attention, mlp = (own.sum(1) for own in positive.values())
    return {
        "positive": summed("positive", positive),
        "signed": summed("signed", shares),
        "attention_leads": COUNT("operations for which attention adds more", (attention > mlp).sum(1)),
        "mlp_leads": COUNT("operations for which the MLP adds more", (mlp > attention).sum(1)),
        "attention_fraction": SHARE(
            "attention's share of the positive attribution", quotient(attention.sum(1), (attention + mlp).sum(1), 0)
        ),
    }
