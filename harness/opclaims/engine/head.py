"""From the last block's output to logits, ranks, divergences and log-probabilities, in float32."""

from collections.abc import Iterator

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from opclaims.engine import products
from opclaims.engine.architecture import Architecture
from opclaims.engine.borrowing import is_hooked
from opclaims.engine.budget import Budget
from opclaims.engine.run import Run, not_finite
from opclaims.errors import Unmeasurable


class Head:
    def __init__(self, architecture: Architecture, budget: Budget, packed: bool = False) -> None:
        self._architecture, self._budget, self._tensor = architecture, budget, architecture.tensor
        self._linear = products.linear if packed else torch.nn.functional.linear
        # Any other head, such as an adapted one, is called whole.
        head = architecture.head
        self._plain = type(head) is torch.nn.Linear and type(head.weight) is torch.nn.Parameter and not is_hooked(head)

    @property
    def _rows(self) -> int:
        """On a CPU a block outgrows the budget for a large vocabulary, since a product of few rows is slow."""
        vocabulary, on_cpu = self._architecture.vocabulary, self._architecture.device.type == "cpu"
        return max(1, self._budget.logits // (min(vocabulary, 2**16) if on_cpu else vocabulary))

    def select(
        self, states: Float[Tensor, "_ width"], rows: Int[Tensor, "node"], tokens: Int[np.ndarray, "node token"]
    ) -> Tensor:
        """At some rows of `states`, the logits of the given tokens, from their rows of the head alone."""
        architecture, head = self._architecture, self._architecture.head
        step = max(1, self._budget.logits // (4 * tokens.shape[1] * architecture.width)) if self._plain else self._rows
        parts = []
        for part, ids in zip(rows.split(step), self._tensor(tokens).split(step), strict=True):
            hidden = states[part]
            if self._plain:
                logits = (head.weight[ids].float() @ architecture.norm(hidden).float()[:, :, None])[..., 0]
                parts.append(architecture.cap(logits if head.bias is None else logits + head.bias[ids]))
            else:
                parts.append(self.whole(hidden).gather(1, ids))
        return torch.cat(parts)

    @torch.inference_mode()
    def rows(self, tokens: Int[np.ndarray, "*token"]) -> Float[np.ndarray, "*token width"]:
        """The tokens' output embeddings."""
        architecture, ids = self._architecture, self._tensor(tokens)
        architecture.check_tokens(tokens)
        if not architecture.head_fits_stream:
            raise Unmeasurable("this model's output embeddings are not as wide as its residual stream")
        if self._plain:
            return self.array(architecture.head.weight[ids].float())
        axes = torch.eye(architecture.width, dtype=architecture.dtype, device=architecture.device)
        columns = torch.cat([architecture.head(part).to(ids.device)[:, ids].float() for part in axes.split(self._rows)])
        embeddings: np.ndarray = self.array(columns.movedim(0, -1)) - self.biases(tokens)[..., None]
        return embeddings

    @torch.inference_mode()
    def biases(self, tokens: Int[np.ndarray, "*token"]) -> Float[np.ndarray, "*token"]:
        architecture = self._architecture
        origin = torch.zeros(1, architecture.width, dtype=architecture.dtype, device=architecture.device)
        return self.array(architecture.head(origin).to(origin.device)[0, self._tensor(tokens)].float())

    def whole(self, states: Float[Tensor, "node width"]) -> Float[Tensor, "node vocabulary"]:
        architecture, head = self._architecture, self._architecture.head
        normed = architecture.norm(states)
        logits = self._linear(normed, head.weight, head.bias) if self._plain else head(normed)
        return architecture.cap(logits.to(states.device, torch.float32))

    def greedy(self, run: Run, nodes: np.ndarray, ranked: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each node's best token, and how many logits exceed that of its token in `ranked`."""
        best, ranks = np.zeros(len(nodes), dtype=np.int64), np.zeros(len(nodes), dtype=np.int64)
        for asked, rows, logits in self._blocks(run, nodes):
            top = _argmax(logits)
            self.array(logits.gather(1, top[:, None]))  # refuses NaN
            best[asked] = top[rows].cpu().numpy()
            if ranked is not None:
                for low in range(0, len(asked), self._rows):
                    part, own = asked[low : low + self._rows], logits[rows[low : low + self._rows]]
                    above = own > own.gather(1, self._tensor(ranked[part, None]))
                    ranks[part] = above.sum(1, dtype=torch.int32).cpu().numpy()
        return best, ranks

    def log_probabilities(self, run: Run, nodes: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        found = np.zeros(len(nodes), dtype=np.float32)
        for asked, rows, logits in self._blocks(run, nodes):
            found[asked] = self.array(logits.log_softmax(-1)[rows, self._tensor(tokens[asked])])
        return found

    def divergences(self, run: Run, nodes: np.ndarray) -> np.ndarray:
        """KL(clean, edited) at each node, in nats."""
        twins = np.array([run.forest.twin[node] for node in nodes.tolist()])
        found = np.zeros(len(nodes), dtype=np.float32)
        edited = np.flatnonzero(twins != nodes)
        for asked, rows, logits in self._blocks(run, twins[edited]):
            clean = logits.log_softmax(-1)
            for low in range(0, len(asked), self._rows):
                part, before = edited[asked[low : low + self._rows]], clean[rows[low : low + self._rows]]
                after = run.logits(nodes[part]).log_softmax(-1)
                found[part] = self.array((before.exp() * (before - after)).sum(-1))
        return found

    def _blocks(self, run: Run, nodes: np.ndarray) -> Iterator[tuple[np.ndarray, Tensor, Tensor]]:
        """All logits, once for each distinct node: (indices into `nodes`, their rows in the block, the block)."""
        distinct, row = np.unique(nodes, return_inverse=True)
        for low in range(0, len(distinct), self._rows):
            asked = np.flatnonzero((low <= row) & (row < low + self._rows))
            yield asked, self._tensor(row[asked] - low), run.logits(distinct[low : low + self._rows])

    def array(self, values: Tensor) -> np.ndarray:
        """Refuses NaN."""
        array = values.cpu().numpy()
        if not np.isfinite(array).all():
            raise not_finite("its output head", self._architecture)
        return array


def _argmax(logits: Tensor) -> Tensor:
    """numpy's is vectorised on a CPU, and torch's is not. Both pick NaN if there is one."""
    return logits.argmax(-1) if logits.device.type != "cpu" else torch.from_numpy(logits.numpy().argmax(-1))
