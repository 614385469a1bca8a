"""Contrastive NLI pairs in the NLI paper's schema, and the prompt that presents one."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from opclaims.errors import DataError
from opclaims.stimuli.templates import fields, fill
from opclaims.stimuli.tokens import Tokenizer, Tokens

MAX_SENTENCE = 2_000  # characters

Label = Literal["entailment", "neutral", "contradiction"]
LABELS: tuple[Label, ...] = get_args(Label)
OPERATIONS = ("negation", "antonymy", "quantification", "abstraction", "specification", "co-hyponymy")


def _operation(name: str) -> str:
    name = re.sub(r"[\s_]+", "-", name.lower())
    return "co-hyponymy" if re.fullmatch("co-?hyponym[sy]?", name) else name


_AnyCaseLabel = Annotated[Label, BeforeValidator(lambda label: str(label).strip().lower())]
_Sentence = Annotated[str, Field(min_length=1, max_length=MAX_SENTENCE)]


class Pair(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, str_strip_whitespace=True)

    id: str = ""
    premise: _Sentence
    clean: _Sentence
    corrupted: _Sentence
    baseline_label: _AnyCaseLabel = "entailment"
    modified_label: _AnyCaseLabel
    operation: Annotated[str, Field(min_length=1), AfterValidator(_operation)]
    original_span: str = ""
    modified_span: str = ""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.clean == self.corrupted:
            raise ValueError("the clean and corrupted hypotheses are the same")
        return self


class Prompt(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    template: str
    chat: bool = False  # send the template as a user's turn, and read the first token of the reply
    labels: dict[Label, str] = {label: label for label in LABELS}  # the word that the model says for each

    @model_validator(mode="after")
    def _check(self) -> Self:
        if set(fields(self.template)) != {"premise", "hypothesis"}:
            raise ValueError("the template must use {premise} and {hypothesis}, and no other field")
        if len(self.labels) != len(LABELS):
            raise ValueError(f"labels must give a word for each of {', '.join(LABELS)}")
        return self

    def encode(self, tokenizer: Tokenizer, items: Sequence[tuple[str, str]]) -> list[Tokens]:
        """Each (premise, hypothesis) as a prompt."""
        return tokenizer.encode([self._text(tokenizer, *item) for item in items], special=not self.chat)

    def label_tokens(self, tokenizer: Tokenizer) -> list[int]:
        """The first token of each label's word where the model would say it, in the order of LABELS."""
        text = self._text(tokenizer, "It rains.", "It rains.")
        space = " " if not self.chat and not text[-1].isspace() else ""
        words = [space + self.labels[label].strip() for label in LABELS]
        tokens = [ids[0] for ids in tokenizer.continuations([text] * len(words), words)]
        if len(set(tokens)) < len(tokens):
            raise DataError(f"two of the labels {words} start with the same token under this tokenizer")
        return tokens

    def _text(self, tokenizer: Tokenizer, premise: str, hypothesis: str) -> str:
        text = fill(self.template, {"premise": premise, "hypothesis": hypothesis}).rstrip(" ")
        return tokenizer.chat(text) if self.chat else text


class NliTask(BaseModel):
    """Everything that the NLI paper's experiments read."""

    model_config = ConfigDict(frozen=True)

    pairs: tuple[Pair, ...]
    prompt: Prompt

    @property
    def operations(self) -> list[str]:
        return sorted({pair.operation for pair in self.pairs})

    @property
    def labels(self) -> dict[str, Label]:
        """Each operation's commonest label after the change."""
        counts = Counter((pair.operation, pair.modified_label) for pair in self.pairs)
        return {operation: label for (operation, label), _ in reversed(counts.most_common())}

    @property
    def features(self) -> dict[str, bool]:
        """What claims may ask for."""
        sizes = Counter(self.labels.values())
        return {
            "paper's operations": self.operations == sorted(OPERATIONS),
            "label groups": len(sizes) > 1 and max(sizes.values()) > 1,
            "spans": all(pair.original_span or pair.modified_span for pair in self.pairs),
        }

    def first(self, count: int | None) -> "NliTask":
        """At most the first `count` pairs of each operation, grouped by operation."""
        kept = [[pair for pair in self.pairs if pair.operation == name][:count] for name in self.operations]
        return self.model_copy(update={"pairs": tuple(pair for group in kept for pair in group)})

    def prompts(self, tokenizer: Tokenizer) -> tuple[list[Tokens], list[Tokens]]:
        """The clean prompts and the corrupted ones."""
        return (
            self.prompt.encode(tokenizer, [(pair.premise, pair.clean) for pair in self.pairs]),
            self.prompt.encode(tokenizer, [(pair.premise, pair.corrupted) for pair in self.pairs]),
        )
