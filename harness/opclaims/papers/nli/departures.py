"""Where the experiments depart from the paper's equations, in words for a verdict's explanation."""

UNSQUARED = "Selectivity is a ratio of lengths, which the paper's tables match; its equation 4 squares them."
HELD_OUT = (
    "Selectivity is equation 4 on pairs that did not fit the subspaces; the paper seems to fit and score on the same."
)
SELECTIVITY = f"{UNSQUARED} Where a figure says so it is squared, and scored on pairs that did not fit the subspaces."
LENS = (
    "The lens and the attributions apply the final norm, which equations 7 and 8 leave out. "
    "Evidence is the lens on the changed pair less that on the clean one."
)
ANSWERED = f"{HELD_OUT} The lens applies the final norm, which equation 7 leaves out, less its clean reading."
SINGULAR_VECTOR = "The singular vector is centred, as in appendix C.4 and not section 3.4, and turned along the mean."
SCALED_STEERING = (
    "The dose in equation 6 is 0.5, 1 or 2 times the layer's mean difference, not 5, 10 or 20, "
    f"and it and the layer are chosen on other pairs. {SINGULAR_VECTOR}"
)
INTERFERENCE = (
    "Each direction acts at one layer, with a dose that flips about half of its own pairs; "
    "the paper averages a dose of 20 over all layers. Operations with the same label are judged apart, which is "
    "stricter than its one pooled statement: their clean pairs differ from a direction's own only in their sentences. "
    f"{SINGULAR_VECTOR}"
)
