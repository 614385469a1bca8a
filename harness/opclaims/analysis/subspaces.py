"""Operation subspaces and their selectivity."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.linalg import eigh

from opclaims.analysis.resampling import quotient

RANK = 4

Deltas = Float[np.ndarray, "pair width"]
Groups = Int[np.ndarray, "pair"]  # an index from 0 for each pair: its operation, label or fold
Bases = Float[np.ndarray, "operation rank width"]
Lengths = Float[np.ndarray, "pair operation"]


def basis(deltas: Deltas, rank: int = RANK, centred: bool = True) -> Float[np.ndarray, "rank width"]:
    """The top right singular vectors, from the smaller Gram matrix. Directions without variance are zero."""
    data = deltas - deltas.mean(0) if centred else deltas
    few_rows = len(data) < data.shape[1]
    gram = data @ data.T if few_rows else data.T @ data
    found = min(rank, len(gram))
    values, vectors = eigh(gram, subset_by_index=(len(gram) - found, len(gram) - 1), check_finite=False)
    values, vectors = values[::-1], vectors.T[::-1]
    real = values > max(1e-6 * values[0], 0)
    vectors = vectors[real] @ data / np.sqrt(values[real, None]) if few_rows else vectors[real]
    return np.concatenate([vectors, np.zeros((rank - len(vectors), data.shape[1]), data.dtype)])


def bases(
    deltas: Deltas,
    operations: Groups,
    rank: int = RANK,
    centred: bool = True,
    among: Bool[np.ndarray, "pair"] | bool = True,
) -> Bases:
    members = ((operations == index) & among for index in range(operations.max() + 1))
    return np.stack([basis(deltas[own], rank, centred) for own in members])


def random_bases(count: int, rank: int, width: int, random: np.random.Generator) -> Bases:
    orthonormal: np.ndarray = np.linalg.qr(random.standard_normal((count, width, rank), np.float32)).Q.swapaxes(1, 2)
    return orthonormal


def project(deltas: Deltas, fitted: Bases) -> Float[np.ndarray, "pair operation rank"]:
    coordinates: np.ndarray = deltas @ fitted.reshape(-1, fitted.shape[-1]).T
    return coordinates.reshape(len(deltas), *fitted.shape[:2])


def lengths(deltas: Deltas, fitted: Bases) -> Lengths:
    """The length of each raw delta's projection on each subspace."""
    found: np.ndarray = np.linalg.norm(project(deltas, fitted), axis=-1)
    return found


def in_sample_lengths(deltas: Deltas, operations: Groups, rank: int = RANK, centred: bool = True) -> Lengths:
    return lengths(deltas, bases(deltas, operations, rank, centred))


def crossfit_lengths(deltas: Deltas, operations: Groups, folds: Groups) -> Lengths:
    """With each delta projected on subspaces that were fitted without its fold."""
    found = np.empty((len(deltas), operations.max() + 1), deltas.dtype)
    for fold in np.unique(folds):
        found[folds == fold] = lengths(deltas[folds == fold], bases(deltas, operations, among=folds != fold))
    return found


def matrix(projected: Lengths, operations: Groups) -> Float[np.ndarray, "operation operation"]:
    """Mean length by subspace (row) and by the operation that the deltas come from (column)."""
    return np.stack([projected[operations == index].mean(0, dtype=float) for index in range(projected.shape[1])], 1)


def on_and_off(means: Float[np.ndarray, "*draw operation operation"]) -> tuple[np.ndarray, np.ndarray]:
    """The diagonal, and each row's other cells."""
    own = np.eye(means.shape[-1], dtype=bool)
    return means[..., own], means[..., ~own].reshape(*means.shape[:-1], -1)


def ratio(means: Float[np.ndarray, "*draw operation operation"]) -> Float[np.ndarray, "*draw"]:
    """Selectivity: the diagonal's mean over the mean of the rest. It is 1 where nothing moves at all."""
    on, off = on_and_off(means)
    return quotient(on.mean(-1), off.mean((-2, -1)))


def ratios(means: Float[np.ndarray, "*draw operation operation"]) -> Float[np.ndarray, "*draw operation"]:
    """Each subspace's own selectivity."""
    on, off = on_and_off(means)
    return quotient(on, off.mean(-1))


def shuffled_within(operations: Groups, folds: Groups, draws: int, seed: int = 0) -> Sequence[Groups]:
    """Operation labels dealt out again inside each fold, so that every fit keeps its size."""
    random, shuffles = np.random.default_rng(seed), np.tile(operations, (draws, 1))
    for fold in np.unique(folds):
        shuffles[:, folds == fold] = random.permuted(shuffles[:, folds == fold], axis=1)
    return list(shuffles)
