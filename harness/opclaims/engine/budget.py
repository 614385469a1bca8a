"""How much the engine takes on at once. It depends on the kind of device alone, and never on what ran before."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import torch

from opclaims.errors import ModelError

WORKING_BYTES = 4e9  # what a run needs beside the weights


@dataclass
class Budget:
    chunk_size: int  # nodes in one call to a block
    batch_bytes: int  # for the states and edits of one forest
    logits: int  # in one block of them
    clean_bytes: int  # for the clean states that are kept from call to call
    graph_bytes: int  # for what a forward pass saves for its gradients
    free_rows: int = 0  # up to which a call to a block takes as long as launching it does

    @classmethod
    def of(cls, device: torch.device) -> "Budget":
        if device.type == "cuda":
            return cls(8192, batch_bytes=2**31, logits=2**26, clean_bytes=2**28, graph_bytes=2**34, free_rows=2048)
        return cls(chunk_size=512, batch_bytes=2**29, logits=2**23, clean_bytes=2**29, graph_bytes=2**32)

    @contextmanager
    def restored(self) -> Iterator[None]:
        """So that one call's lack of memory does not slow the next."""
        before = replace(self)
        try:
            yield
        finally:
            vars(self).update(vars(before))

    def halve(self, error: Exception, device: torch.device) -> None:
        """After running out of memory, so that the work can be tried again. Any other error is raised."""
        if not isinstance(error, MemoryError | torch.OutOfMemoryError) and "can't allocate memory" not in str(error):
            raise error
        if self.chunk_size == 1:
            raise ModelError(f"out of memory on {device}, even one token at a time") from None
        self.chunk_size //= 2
        self.batch_bytes //= 2
        self.logits //= 2
        self.graph_bytes //= 2
