"""Figures whose replicates are chosen by the test."""

import numpy as np

from opclaims.kinds import MARGIN, REPLICATES
from opclaims.stimuli.domains import grid_domain

COUNTRIES = grid_domain("countries")


def figure(value, other=None, times=0):
    """Its replicates are `value`, but for the first `times`, which are `other`."""
    return MARGIN("made up", np.array([value, *[other] * times, *[value] * (REPLICATES - times)], float))


def between(low, high):
    """Measured in the middle, with replicates spread evenly."""
    return MARGIN("made up", np.array([(low + high) / 2, *np.linspace(low, high, REPLICATES)]))
