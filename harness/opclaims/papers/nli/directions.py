"""Section 3.4's two steering directions, how far they agree, and the directions of the labels."""

import numpy as np
import pandas as pd

from opclaims.analysis import subspaces
from opclaims.analysis.bootstrap import bounded
from opclaims.analysis.geometry import unit
from opclaims.catalog.subject import Measurement, Subject
from opclaims.kinds import COUNT, FIXED, SUBSPACE
from opclaims.papers.nli.activations import Activations
from opclaims.stimuli.nli import NliTask
from opclaims.terms import Scale

_REFITS = 20


def mean_shift(deltas: np.ndarray) -> np.ndarray:
    """CAA, at unit length."""
    return unit(deltas.mean(0))


def mean_length(deltas: np.ndarray) -> np.ndarray:
    """The unit of a scaled dose."""
    length: np.ndarray = np.linalg.norm(deltas, axis=1).mean(keepdims=True)
    return length


def label_directions(data: Activations, deltas: np.ndarray, pairs: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Each label's mean delta over `pairs`, and the differences of the labels' output embeddings."""
    deltas, labels = deltas[pairs], data.after[pairs]
    class_means = [deltas[labels == label].mean(0) for label in np.unique(labels)]
    return np.concatenate([class_means, np.diff(data.label_rows, axis=0)])


def principal(deltas: np.ndarray, centred: bool = True) -> np.ndarray:
    """The top singular vector, which has no sign of its own: it is turned along the mean."""
    [vector] = subspaces.basis(deltas, 1, centred)
    turned: np.ndarray = vector if vector @ deltas.mean(0) >= 0 else -vector
    return turned


def _agreement(deltas: np.ndarray, samples: list[np.ndarray]) -> np.ndarray:
    """The cosine of the mean shift and the principal direction, in each sample of the rows."""
    counts = np.array([np.bincount(rows, minlength=len(deltas)) for rows in samples], deltas.dtype)
    cosines: np.ndarray = np.abs((unit(counts @ deltas) * subspaces.refitted(deltas, samples, 1)[:, 0]).sum(1))
    return cosines.astype(float)


def alignment(subject: Subject, task: NliTask, scale: Scale) -> Measurement:
    """The spread is that of refits to resampled pairs. `low` and `high` are 1.96 standard deviations away."""
    data, random = Activations(subject, task), np.random.default_rng(subject.seed)
    own = data.over.members
    samples = [[np.arange(len(members)), *random.choice(len(members), (_REFITS, len(members)))] for members in own]
    cosines = data.by_layer(lambda deltas: list(map(_agreement, (deltas[members] for members in own), samples)))
    curves = pd.DataFrame(cosines[:, :, 0], columns=data.names).rename_axis(index="layer", columns="operation")
    errors = 1.96 * cosines[:, :, 1:].mean(0).std(1, ddof=1)
    draws = cosines[:, :, 0] + _REFITS**0.5 * data.over.items.luck(np.moveaxis(cosines[:, :, 1:], -1, 0), "refit")
    summary = {
        "cosine": {
            name: bounded(
                SUBSPACE(f"the two directions' mean cosine for {name}", mean), (mean[0] - error, mean[0] + error)
            )
            for name, mean, error in zip(data.names, draws.mean(1).T, errors, strict=True)
        },
        "operations": FIXED.exact("operations", len(own)),
        "operations_rising": COUNT(
            "operations whose directions agree more at the last layer than at the first",
            (draws[:, -1] > draws[:, 0]).sum(1),
        ),
    }
    return Measurement(curves.stack().rename("cosine").reset_index(), summary)
