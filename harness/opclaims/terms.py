"""The few fixed sets that the engine, the experiments, the claims and the report all name."""

from enum import StrEnum
from typing import Any, Literal, get_args

Component = Literal["residual", "attention", "mlp"]
COMPONENTS: tuple[Component, ...] = get_args(Component)

Executor = Literal["tree", "plain"]

Summary = dict[str, Any]  # an experiment's figures by name, nested


class Scale(StrEnum):
    QUICK = "quick"
    PAPER = "paper"

    def pick[Value](self, quick: Value, paper: Value) -> Value:
        return quick if self is Scale.QUICK else paper
