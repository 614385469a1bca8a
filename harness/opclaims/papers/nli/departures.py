"""Where the experiments depart from the paper's equations, in words for a verdict's explanation."""

UNSQUARED = ("Unless it says so, selectivity is of lengths, which the paper's tables match; equation 4 squares them.",)
HELD_OUT = ("Held-out selectivity is equation 4 on pairs that did not fit the subspaces; the paper seems to use all.",)
LENS = (
    "The lens and the attributions apply the final norm, which equations 7 and 8 leave out.",
    "Evidence is the lens on the changed pair less that on the clean one.",
)
SINGULAR_VECTOR = (
    "The singular vector is centred, as in appendix C.4 and not section 3.4, and turned along the mean.",
)
SCALED_STEERING = (
    "The dose in equation 6 is 0.5, 1 or 2 times the layer's mean difference, and not 5, 10 or 20.",
    "The layer and the dose are chosen on other pairs than those scored.",
    *SINGULAR_VECTOR,
)
INTERFERENCE = (
    "A direction acts at one layer, at a dose that flips half of its own pairs; the paper averages 20 over layers.",
    "Operations with the same label are judged apart, which is stricter than the paper's pooled statement: "
    "their clean pairs differ from a direction's own only in their sentences.",
    *SINGULAR_VECTOR,
)
