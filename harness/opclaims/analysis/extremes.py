"""The least or largest of many figures, and whether all are positive.

Among many noisy parts some part is low in nearly every replicate, even if none is truly low. So the tenth of the
replicates that are best for "all are high" are made as lucky as the luckiest part of many could be. That allows for the
number of parts when the statement is refuted, and takes nothing from the doubt about its holding.
"""

import numpy as np
from jaxtyping import Float

from opclaims.analysis.resampling import Draws
from opclaims.kinds import REPLICATES

Parts = Float[np.ndarray, "draw *part"]

_LUCKY = (1 + REPLICATES) // 10


def least(parts: Parts) -> Draws:
    flat = parts.reshape(len(parts), -1).astype(float)
    errors, lows = flat[1:] - flat[0], flat.min(1)
    scales = np.abs(errors).mean(0)
    # Each part's spread was estimated apart, so each takes its luck from another replicate.
    staggered = (np.arange(REPLICATES)[:, None] + np.arange(len(scales))) % REPLICATES
    luck = np.sort((np.take_along_axis(errors, staggered, 0) / np.where(scales > 0, scales, 1)).max(1))[-_LUCKY:]
    best = 1 + np.argsort(lows[1:], kind="stable")[-_LUCKY:]
    lows[best] = np.maximum(lows[best], (flat[0] + luck[:, None] * scales).min(1))
    found: np.ndarray = lows
    return found


def largest(parts: Parts) -> Draws:
    return -least(-parts)


def span(parts: Float[np.ndarray, "draw part"]) -> Draws:
    """The largest less the least."""
    return largest(parts[:, :, None] - parts[:, None, :]).clip(min=0)


def positive(parts: Float[np.ndarray, "draw part"]) -> Draws:
    """How many are above zero."""
    counts: np.ndarray = np.where(least(parts) > 0, parts.shape[1], (parts > 0).sum(1))
    return counts
