"""The paper's models and its two regimes of steering, and the components in words."""

from typing import Literal, get_args

QWEN3_SMALL = "Qwen/Qwen3-1.7B"
PHI3 = "microsoft/Phi-3-mini-4k-instruct"
QWEN2 = "Qwen/Qwen2.5-3B-Instruct"
GEMMA3 = "google/gemma-3-4b-it"
MODELS = (QWEN3_SMALL, PHI3, QWEN2, GEMMA3)

LEAST_ACCURACY = 0.5  # balanced, of a model that can do NLI

Regime = Literal["forward", "inverse"]  # toward the changed label, or back from it
REGIMES: tuple[Regime, ...] = get_args(Regime)

COMPONENT_WORDS = {"residual": "the residual stream", "attention": "attention", "mlp": "the MLP"}
