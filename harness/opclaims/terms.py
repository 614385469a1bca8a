"""The few fixed sets that the engine, the experiments, the claims and the report all name."""

from typing import Literal, get_args

Component = Literal["residual", "attention", "mlp"]
COMPONENTS: tuple[Component, ...] = get_args(Component)

Regime = Literal["forward", "inverse"]  # of steering: toward the changed label, or back from it
REGIMES: tuple[Regime, ...] = get_args(Regime)
