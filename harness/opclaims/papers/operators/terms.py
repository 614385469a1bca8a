"""The paper's models."""

QWEN3_SMALL = "Qwen/Qwen3-1.7B"
QWEN3_LARGE = "Qwen/Qwen3-8B"
GEMMA2 = "google/gemma-2-9b"
MODELS = (QWEN3_SMALL, QWEN3_LARGE, GEMMA2)
