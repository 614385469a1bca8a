"""Tiny random models of every supported architecture.

Gains are re-randomised, windows are shorter than the prompts and soft-caps are small, so that mistakes show.
"""

import copy
import functools
import re

import tokenizers
import torch
import transformers

from opclaims.engine.adoption import adopt
from opclaims.engine.budget import Budget
from opclaims.folders import DATA
from opclaims.stimuli.domains import grid_domain
from opclaims.stimuli.guard import TokenizedGrid
from opclaims.stimuli.tokens import Tokenizer

VOCABULARY = 96
TEXT_VOCABULARY = 3000
WIDTH = 32
DEPTH = 4
ARCHITECTURES = ["qwen3", "qwen2", "phi3", "gemma2", "gemma3", "llama", "gpt2"]


def config(name, vocabulary=VOCABULARY, depth=DEPTH, **extra):
    tokens = {"vocab_size": vocabulary, "bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 0}
    if name == "gpt2":
        return transformers.GPT2Config(n_embd=WIDTH, n_layer=depth, n_head=4, n_positions=1024, **tokens, **extra)
    shape = {
        "hidden_size": WIDTH,
        "intermediate_size": 48,
        "num_hidden_layers": depth,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        **tokens,
    }
    mixed = {"sliding_window": 5, "layer_types": (["sliding_attention", "full_attention"] * depth)[:depth]}
    gemma = {"head_dim": 8, "query_pre_attn_scalar": 6, "final_logit_softcapping": 3.0, **mixed}
    if name == "gemma3":
        vision = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
        return transformers.Gemma3Config(
            text_config=shape | gemma, vision_config=vision | {"image_size": 8, "patch_size": 4}, mm_tokens_per_image=4
        )
    own = {
        "qwen3": {"head_dim": 8, "use_sliding_window": True, **mixed},
        "phi3": {"sliding_window": 5},
        "gemma2": {"attn_logit_softcapping": 1.5, **gemma},
    }
    return transformers.AutoConfig.for_model(name, **shape | own.get(name, {}) | extra)


def module(name, seed=0, **options):
    torch.manual_seed(seed)
    made = transformers.AutoModelForCausalLM.from_config(config(name, **options), attn_implementation="eager")
    with torch.no_grad():
        for label, weight in made.named_parameters():
            is_gain = weight.ndim == 1 and label.endswith("weight")
            weight.copy_(weight + 0.2 * torch.randn_like(weight) if is_gain else 0.2 * torch.randn_like(weight))
    return made.eval().requires_grad_(False)


def with_engine(plain):
    """A plain module for the oracle, and the engine on a copy of it."""
    return plain, adopt(copy.deepcopy(plain))


def pair(name, **budget):
    """The engine has forgotten every earlier test, and has its usual budget but for what is given."""
    plain, model = _pair(name)
    vars(model.budget).update(vars(Budget.of(model.architecture.device)), **budget)
    model.forget()
    return plain, model


@functools.cache
def _pair(name):
    return with_engine(module(name))


@functools.cache
def tokenizer(bos=False):
    """A small byte-level BPE, trained on the shipped stimuli. Like Qwen's, it parts a digit from its space."""
    paths = [*(DATA / "grids").iterdir(), *(DATA / "prompts").iterdir(), DATA / "nli" / "prompts" / "six-shot.toml"]
    texts = [line for path in paths for line in path.read_text().splitlines()]
    words = [" " + word for text in texts for word in re.findall("[A-Za-z]+", text)]
    core = tokenizers.Tokenizer(tokenizers.models.BPE())
    pieces = tokenizers.pre_tokenizers
    core.pre_tokenizer = pieces.Sequence([pieces.Digits(True), pieces.ByteLevel(add_prefix_space=False)])
    core.decoder = tokenizers.decoders.ByteLevel()
    specials = ["<pad>", "<bos>", "<eos>"]
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=TEXT_VOCABULARY,
        special_tokens=specials,
        initial_alphabet=pieces.ByteLevel.alphabet(),
        show_progress=False,
    )
    core.train_from_iterator(words, trainer)
    if bos:
        core.post_processor = tokenizers.processors.TemplateProcessing("<bos> $A", special_tokens=[("<bos>", 1)])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token="<pad>", bos_token="<bos>", eos_token="<eos>"
    )


def save(folder, name="llama", seed=0, words=None, depth=DEPTH):
    """A model with a tokenizer, as a user's local folder. Gemma's adds BOS."""
    words = words or tokenizer(bos=name.startswith("gemma"))
    module(name, seed, vocabulary=len(words), depth=depth).save_pretrained(folder)
    words.save_pretrained(folder)
    return folder


def save_opinionated(folder):
    """All of a relation's answers share an output direction, so some swaps clearly go the wrong way."""
    words, grid = tokenizer(), grid_domain("countries").stimuli
    made = module("llama", vocabulary=len(words), depth=6)
    for answers in zip(*TokenizedGrid(grid, Tokenizer(words)).first, strict=True):
        made.lm_head.weight[list(set(answers))] += torch.randn(WIDTH)
    made.save_pretrained(folder)
    words.save_pretrained(folder)
    return folder
