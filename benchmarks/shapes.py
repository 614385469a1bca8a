"""The sizes of the papers' six models, for work that needs none of their weights."""

import torch
from transformers import AutoConfig, AutoModelForCausalLM

_SIZES = (
    "num_hidden_layers",
    "hidden_size",
    "intermediate_size",
    "num_attention_heads",
    "num_key_value_heads",
    "head_dim",
    "vocab_size",
    "tie_word_embeddings",
)
SHAPES = {
    "Qwen/Qwen3-1.7B": ("qwen3", 28, 2048, 6144, 16, 8, 128, 151_936, True),
    "Qwen/Qwen3-8B": ("qwen3", 36, 4096, 12_288, 32, 8, 128, 151_936, False),
    "google/gemma-2-9b": ("gemma2", 42, 3584, 14_336, 16, 8, 256, 256_000, True),
    "microsoft/Phi-3-mini-4k-instruct": ("phi3", 32, 3072, 8192, 32, 32, 96, 32_064, False),
    "Qwen/Qwen2.5-3B-Instruct": ("qwen2", 36, 2048, 11_008, 16, 2, 128, 151_936, True),
    "google/gemma-3-4b-it": ("gemma3_text", 34, 2560, 10_240, 8, 4, 256, 262_208, True),  # without its image encoder
}


def with_random_weights(name, dtype, device):
    family, *sizes = SHAPES[name]
    config = AutoConfig.for_model(family, **dict(zip(_SIZES, sizes, strict=True)))
    torch.manual_seed(0)
    with torch.device(device):
        return AutoModelForCausalLM.from_config(config, dtype=getattr(torch, dtype)).eval()
