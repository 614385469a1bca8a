"""Section 3.4's two steering directions, and how far they agree."""

import numpy as np
import pandas as pd

from opclaims.analysis import subspaces
from opclaims.analysis.geometry import unit
from opclaims.catalog.subject import Measurement, Subject
from opclaims.papers.nli.activations import Activations
from opclaims.stimuli.nli import NliTask
from opclaims.terms import Scale

_REFITS = 20


def mean_shift(deltas: np.ndarray) -> np.ndarray:
    """CAA, at unit length."""
    return unit(deltas.mean(0))


def principal(deltas: np.ndarray, centred: bool = True) -> np.ndarray:
    """The top singular vector, which has no sign of its own: it is turned along the mean."""
    [vector] = subspaces.basis(deltas, 1, centred)
    turned: np.ndarray = vector if vector @ deltas.mean(0) >= 0 else -vector
    return turned


def alignment(subject: Subject, task: NliTask, scale: Scale) -> Measurement:
    """An operation's interval is 1.96 standard deviations of its mean cosine over refits to resampled pairs."""
    data, random = Activations(subject, task), np.random.default_rng(0)
    own = [np.flatnonzero(data.operations == index) for index in range(len(data.names))]
    samples = [[members, *random.choice(members, (_REFITS, len(members)))] for members in own]
    cosines = data.by_layer(
        lambda deltas: [[float(mean_shift(deltas[at]) @ principal(deltas[at])) for at in draws] for draws in samples]
    )
    curves = pd.DataFrame(cosines[:, :, 0], columns=data.names).rename_axis(index="layer", columns="operation")
    errors = 1.96 * cosines[:, :, 1:].mean(0).std(1, ddof=1)
    summary = {
        "cosine": {
            name: {"mean": mean, "low": mean - error, "high": mean + error}
            for (name, mean), error in zip(curves.mean().items(), errors, strict=True)
        },
        "operations": len(own),
        "operations_rising": (curves.iloc[-1] > curves.iloc[0]).sum(),
    }
    return Measurement(curves.stack().rename("cosine").reset_index(), summary)
