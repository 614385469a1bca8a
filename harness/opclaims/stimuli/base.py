"""What the harness asks of any set of stimuli."""

from collections.abc import Iterator
from typing import Self

from pydantic import BaseModel, ConfigDict

from opclaims.digests import digest
from opclaims.figures import leaves
from opclaims.stimuli.tokens import Tokenizer
from opclaims.terms import Scale


class Stimuli(BaseModel):
    """Subclass it with fields that hold the data. Every method has a default that serves plain text."""

    model_config = ConfigDict(frozen=True)

    @property
    def features(self) -> dict[str, bool]:
        """What claims and experiments may ask for."""
        return {}

    def at_scale(self, scale: Scale) -> Self:
        """The part that is measured."""
        return self

    def outline(self) -> str:
        """One line by which a user can see that their file was read as they meant it."""
        return f"{len(list(leaves(self.model_dump())))} values"

    def diagnosis(self, tokenizer: Tokenizer) -> Iterator[str]:
        """What a tokenizer makes of them, for `opclaims check`."""
        return iter(())

    def tokenized(self, tokenizer: Tokenizer) -> dict[str, tuple[object, object]]:
        """Each stimulus by name, with its text and its token ids, as JSON values."""
        texts = {name: value for name, value in leaves(self.model_dump()) if isinstance(value, str)}
        return {name: (text, tokenizer.encode([text])) for name, text in texts.items()}

    def fingerprints(self, tokenizer: Tokenizer) -> dict[str, str]:
        """For each stimulus a hash of its text, a colon, and a hash of its ids."""
        found = self.tokenized(tokenizer)
        return {name: f"{digest(text)[:6]}:{digest(ids)[:6]}" for name, (text, ids) in found.items()}
