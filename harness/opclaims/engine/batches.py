"""Fill a forest with variants, up to a number of bytes."""

from collections.abc import Sequence
from dataclasses import dataclass

from opclaims.engine.architecture import Architecture
from opclaims.engine.edits import Edit, Variant
from opclaims.engine.forest import Forest
from opclaims.stimuli.tokens import Tokens


@dataclass(frozen=True)
class Work:
    variants: Sequence[Variant]
    with_clean: bool = False  # each prompt is also run to the end without its edits
    decoded: int = 0  # tokens that are generated and then run
    forced: Sequence[Tokens] | None = None  # a continuation of each variant

    @property
    def spare(self) -> int:
        """The nodes that decoding may add for a variant: each token, and its clean twin."""
        return 2 * self.decoded

    @property
    def longest(self) -> int:
        added = max(map(len, self.forced)) - 1 if self.forced else self.decoded
        return max((len(variant.prompt) for variant in self.variants), default=0) + added

    def node_bytes(self, architecture: Architecture, plain: bool) -> int:
        """The plain executor keeps logits. The tree keeps the stream, its parts, and keys and values."""
        if plain:
            return 4 * architecture.vocabulary
        layers = len(architecture.blocks) if self.decoded else 1
        return (4 * architecture.width + 2 * architecture.key_width * layers) * architecture.dtype.itemsize

    def batch(self, first: int, room: int, architecture: Architecture, plain: bool) -> tuple[Forest, list[int]]:
        """From the variant `first` on, and never empty: the forest, and each variant's last node."""
        forest, ends, edits = Forest(), list[int](), set[Edit]()
        spare, node_bytes = self.spare, self.node_bytes(architecture, plain)
        for index in range(first, len(self.variants)):
            variant = self.variants[index]
            node = forest.add(variant)
            if self.with_clean:
                forest.add(Variant(variant.prompt))
            for token in self.forced[index][:-1] if self.forced else ():
                node = forest.extend(node, token, variant)
            ends.append(node)
            if not edits.issuperset(variant.edits):
                edits.update(variant.edits)
                room -= sum(edit.vectors.size for edit in variant.edits) * architecture.dtype.itemsize
            if (len(forest) + spare * len(ends)) * node_bytes > room:
                break
        return forest, ends
