"""Operation subspaces and their selectivity."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int
from scipy.linalg import eigh
from scipy.sparse.linalg import eigsh

from opclaims.analysis.resampling import quotient

RANK = 4

_FEW_ROWS = 100  # up to which every eigenvector costs less than a search for the first few
_SUBSPACES_AT_ONCE = 128
_MOST_SHARED = 4096  # rows in a Gram matrix that many fits share

Deltas = Float[np.ndarray, "pair width"]
Groups = Int[np.ndarray, "pair"]  # an index from 0 for each pair: its operation, label or fold
Bases = Float[np.ndarray, "operation rank width"]
Lengths = Float[np.ndarray, "pair operation"]


def basis(deltas: Deltas, rank: int = RANK, centred: bool = True) -> Float[np.ndarray, "rank width"]:
    """The top right singular vectors, from the smaller Gram matrix. Directions without variance are zero."""
    data = deltas - deltas.mean(0) if centred else deltas
    few_rows = len(data) < data.shape[1]
    sizes, vectors = _top(data @ data.T if few_rows else data.T @ data, rank)
    found: np.ndarray = vectors / sizes @ data if few_rows else vectors
    return found


def bases(deltas: Deltas, operations: Groups, rank: int = RANK, centred: bool = True) -> Bases:
    return np.stack([basis(deltas[operations == index], rank, centred) for index in range(operations.max() + 1)])


def refitted(deltas: Deltas, samples: Sequence[np.ndarray], rank: int = RANK) -> Float[np.ndarray, "sample rank width"]:
    """The centred basis of each sample of rows. Samples that overlap share one Gram matrix."""
    if len(deltas) > _MOST_SHARED or sum(len(rows) ** 2 for rows in samples) <= len(deltas) ** 2:
        return np.stack([basis(deltas[rows], rank) for rows in samples])
    data = deltas - deltas.mean(0)
    gram, weights = data @ data.T, np.zeros((len(samples), len(data), rank), data.dtype)
    for rows, own in zip(samples, weights, strict=True):
        part = gram[rows][:, rows]
        energy, means = part.trace(), part.mean(0)
        sizes, vectors = _top(part - means - (means - means.mean())[:, None], rank, energy)
        np.add.at(own, rows, ((vectors - vectors.mean(1, keepdims=True)) / sizes).T)
    found: np.ndarray = np.concatenate(weights.swapaxes(1, 2)) @ data
    return found.reshape(len(samples), rank, -1)


def _top(gram: np.ndarray, rank: int, energy: float = 0) -> tuple[Float[np.ndarray, "rank 1"], np.ndarray]:
    """The roots of the largest eigenvalues, and their vectors as rows.

    A vector is zero if its value is lost in the rounding of the largest, or of the `energy` before centring.
    """
    size, found, scale = len(gram), min(rank, len(gram)), gram.trace()
    if size <= max(_FEW_ROWS, 10 * rank) or scale <= 0:
        values, vectors = eigh(gram, subset_by_index=(size - found, size - 1), check_finite=False)
    else:  # the shift lets the search go on past the matrix's own rank
        shifted, start = gram / scale, np.sin(np.arange(size, dtype=gram.dtype) ** 2)
        shifted.flat[:: size + 1] += 1 / size
        values, vectors = eigsh(shifted, found, which="LA", v0=start)
        values = (values - 1 / size) * scale
    real = np.flatnonzero(values > 1e-6 * max(values[-1], energy, 0))[::-1]
    sizes, rows = np.ones((rank, 1), gram.dtype), np.zeros((rank, size), gram.dtype)
    sizes[: len(real), 0], rows[: len(real)] = np.sqrt(values[real]), vectors.T[real]
    return sizes, rows


def random_bases(count: int, rank: int, width: int, random: np.random.Generator) -> Bases:
    orthonormal: np.ndarray = np.linalg.qr(random.standard_normal((count, width, rank), np.float32)).Q.swapaxes(1, 2)
    return orthonormal


def random_matrices(
    deltas: Deltas, operations: Groups, draws: int, random: np.random.Generator
) -> Float[np.ndarray, "draw operation operation"]:
    """As `matrix` gives, with a random subspace in place of each operation's."""
    count, found = operations.max() + 1, []
    for part in np.array_split(range(draws), -(-draws * count // _SUBSPACES_AT_ONCE)):
        projected = lengths(deltas, random_bases(len(part) * count, RANK, deltas.shape[1], random))
        found.append(matrix(projected, operations).reshape(-1, count, count))
    return np.concatenate(found)


def project(deltas: Deltas, fitted: Bases) -> Float[np.ndarray, "pair operation rank"]:
    coordinates: np.ndarray = deltas @ fitted.reshape(-1, fitted.shape[-1]).T
    return coordinates.reshape(len(deltas), *fitted.shape[:2])


def lengths(deltas: Deltas, fitted: Bases) -> Lengths:
    """The length of each raw delta's projection on each subspace."""
    coordinates = project(deltas, fitted)
    found: np.ndarray = np.sqrt(np.einsum("por,por->po", coordinates, coordinates))
    return found


def in_sample_lengths(deltas: Deltas, operations: Groups, rank: int = RANK, centred: bool = True) -> Lengths:
    return lengths(deltas, bases(deltas, operations, rank, centred))


def crossfit_lengths(deltas: Deltas, operations: Groups, folds: Groups) -> Lengths:
    """With each delta projected on subspaces that were fitted without its fold.

    `operations` may be several labellings, along a first axis, which the lengths then have too.
    """
    labellings, count = np.atleast_2d(operations), operations.max() + 1
    found = np.empty((len(deltas), len(labellings) * count), deltas.dtype)
    for tested in folds == np.unique(folds)[:, None]:
        samples = [np.flatnonzero(own == index) for own in labellings[:, ~tested] for index in range(count)]
        found[tested] = lengths(deltas[tested], refitted(deltas[~tested], samples))
    return found.reshape(len(deltas), -1, count).swapaxes(0, 1).reshape(*operations.shape, count)


def matrix(projected: Lengths, operations: Groups) -> Float[np.ndarray, "operation operation"]:
    """Mean length by subspace (row) and by the operation that the deltas come from (column)."""
    return np.stack([projected[operations == index].mean(0, dtype=float) for index in np.unique(operations)], 1)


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
