"""The paper's models, and the size of the lens's fit."""

QWEN3_SMALL = "Qwen/Qwen3-1.7B"
QWEN3_LARGE = "Qwen/Qwen3-8B"
GEMMA2 = "google/gemma-2-9b"
MODELS = (QWEN3_SMALL, QWEN3_LARGE, GEMMA2)

LENS_PASSAGES = (16, 64)  # by scale
LENS_BLOCK = 8  # passages whose summed Jacobians are one cache entry, so that a fit can resume
