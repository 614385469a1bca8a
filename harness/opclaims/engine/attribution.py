"""Read logits off intermediate states: the logit lens and direct logit attribution."""

import copy

import numpy as np
import torch
from accelerate.hooks import ModelHook, remove_hook_from_module
from accelerate.utils import align_module_device
from jaxtyping import Float

from opclaims.engine.architecture import NO_LENS
from opclaims.engine.model import Model
from opclaims.errors import Unmeasurable


class Unembedding:
    """The final norm and a few rows of the head, in float32 on the CPU."""

    def __init__(self, model: Model, tokens: list[int]) -> None:
        if not model.architecture.has_lens:
            raise Unmeasurable(NO_LENS)
        self._norm, self._cap = _on_the_host(model.architecture.norm), model.architecture.cap
        self._rows, self._bias = model.head.rows(np.array(tokens)), model.head.biases(np.array(tokens))

    def lens(self, states: Float[np.ndarray, "*rest width"]) -> Float[np.ndarray, "*rest token"]:
        """The logits that the model would give if these were its last states."""
        return self._cap(torch.from_numpy(self._uncapped(states))).numpy()

    def raw_lens(self, states: Float[np.ndarray, "*rest width"]) -> Float[np.ndarray, "*rest token"]:
        """Without the final norm."""
        logits: np.ndarray = states @ self._rows.T
        return logits

    def attribute(
        self, parts: Float[np.ndarray, "part variant width"], final: Float[np.ndarray, "variant width"]
    ) -> tuple[Float[np.ndarray, "part variant token"], Float[np.ndarray, "variant token"]]:
        """Each part's share of the logits, and the biases' share. If the parts sum to `final`, these sum to its logits.

        The norm's scale and the soft-cap's squeeze are frozen at their values for `final`. The norm is probed,
        not recognised: families differ in whether it centres, and in how they store its gain.
        """
        signs = np.resize(np.array([1, -1], np.float32), final.shape[-1])
        shift, of_ones, of_signs = self.normed(np.stack([0 * signs, np.abs(signs), signs]))
        gain, centres = (of_signs - shift) * signs, np.allclose(of_ones, shift, atol=1e-3)

        def unscaled(states: np.ndarray) -> np.ndarray:
            gained: np.ndarray = gain * (states - states.mean(-1, keepdims=True) if centres else states)
            return gained

        whole, logits = unscaled(final), self._uncapped(final)
        scale = ((self.normed(final) - shift) * whole).sum(-1, keepdims=True) / np.square(whole).sum(-1, keepdims=True)
        squeeze = np.divide(self.lens(final), logits, out=np.ones_like(logits), where=logits != 0)
        shares = np.stack([unscaled(part) @ self._rows.T for part in parts]) * scale * squeeze
        return shares, (shift @ self._rows.T + self._bias) * squeeze

    def _uncapped(self, states: np.ndarray) -> np.ndarray:
        logits: np.ndarray = self.normed(states) @ self._rows.T + self._bias
        return logits

    @torch.inference_mode()
    def normed(self, states: np.ndarray) -> np.ndarray:
        normed: np.ndarray = self._norm(torch.from_numpy(states)).numpy()
        return normed


def _on_the_host(norm: torch.nn.Module) -> torch.nn.Module:
    """A copy, without the hook by which accelerate fetches weights that are offloaded."""
    with align_module_device(norm):
        own = copy.deepcopy(norm, {id(norm._hf_hook): ModelHook()} if hasattr(norm, "_hf_hook") else None)
    remove_hook_from_module(own)
    return own.float().cpu()
