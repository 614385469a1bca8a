"""What a checkpoint's configuration says of how to load it."""

from pathlib import Path
from typing import Any

from opclaims.errors import ModelError, cause

EXPANDED = ("fp8", "mxfp4", "metal")  # quantisations that transformers can only run with code from the hub


def config_in(folder: Path) -> Any:
    """Less its choice of kernels, which is the saver's, and may name code on the hub."""
    from transformers import AutoConfig

    try:
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:
        own_code = "it needs its repository's own code, which opclaims never runs"
        why = own_code if "trust_remote_code" in str(error) else cause(error)
        raise ModelError(f"cannot load the model: {why}") from None
    config._attn_implementation = config._experts_implementation = None
    if quantisation(config.to_dict()) in EXPANDED:
        config.quantization_config["dequantize"] = True
    return config


def quantisation(config: dict[str, Any]) -> str | None:
    details = config.get("quantization_config")
    return str(details.get("quant_method", "bitsandbytes")) if details else None


def loader_for(config: Any) -> Any:
    """Some decoders come only with an image encoder."""
    from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, AutoModelForCausalLM, AutoModelForImageTextToText

    if config.is_encoder_decoder:
        raise ModelError(f"{config.model_type} is an encoder and a decoder, and only decoders can be measured")
    with_images = type(config) not in MODEL_FOR_CAUSAL_LM_MAPPING and config.get_text_config() is not config
    return AutoModelForImageTextToText if with_images else AutoModelForCausalLM
