"""Angles, clusters and collinearity of a few vectors."""

import numpy as np
from jaxtyping import Float

Vectors = Float[np.ndarray, "vector width"]


def unit(vectors: Float[np.ndarray, "*rest width"]) -> Float[np.ndarray, "*rest width"]:
    scaled: np.ndarray = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-20)
    return scaled


def cosines(vectors: Vectors) -> Float[np.ndarray, "vector vector"]:
    similarity: np.ndarray = unit(vectors) @ unit(vectors).T
    return similarity


def principal_angles(
    first: Float[np.ndarray, "_ width"], second: Float[np.ndarray, "_ width"]
) -> Float[np.ndarray, "_"]:
    """In degrees, smallest first, between the spans of two centred sets of vectors, each at its true rank."""
    one, other = (_span(vectors - vectors.mean(0, dtype=float)) for vectors in (first, second))
    angles: np.ndarray = np.degrees(np.arccos(np.linalg.svdvals(one @ other.T).clip(max=1)))
    return angles


def principal_plane(points: Vectors) -> Float[np.ndarray, "vector 2"]:
    left, sizes, _ = np.linalg.svd(points - points.mean(0), full_matrices=False)
    plane: np.ndarray = left[:, :2] * sizes[:2]
    return plane


def turned_to(points: Float[np.ndarray, "vector 2"], other: Float[np.ndarray, "vector 2"]) -> np.ndarray:
    """`points`, rotated or mirrored to lie as near to `other` as they can."""
    left, _, right = np.linalg.svd(points.T @ other)
    turned: np.ndarray = points @ left @ right
    return turned


def top_component_share(vectors: Vectors) -> float:
    """How much of a set's variance lies on one line."""
    variances = np.linalg.svdvals(vectors - vectors.mean(0)) ** 2
    return float(variances[0] / variances.sum())


def without(vectors: Vectors, directions: Float[np.ndarray, "_ width"]) -> Vectors:
    """`vectors`, less their projection on the span of `directions`."""
    span = _span(unit(directions)).astype(vectors.dtype)
    rest: np.ndarray = vectors - vectors @ span.T @ span
    return rest


def _span(vectors: np.ndarray) -> np.ndarray:
    _, sizes, rows = np.linalg.svd(vectors.astype(float), full_matrices=False)
    span: np.ndarray = rows[sizes > 1e-5 * sizes[0]]
    return span
