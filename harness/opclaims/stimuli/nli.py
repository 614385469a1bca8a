"""Contrastive NLI pairs, and the prompt that presents one."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from opclaims.errors import DataError
from opclaims.stimuli.base import Stimuli
from opclaims.stimuli.templates import fields, fill
from opclaims.stimuli.tokens import Tokenizer, Tokens
from opclaims.terms import Scale

QUICK_PAIRS = 60  # of each operation
MAX_SENTENCE = 2_000  # characters

Label = Literal["entailment", "neutral", "contradiction"]
LABELS: tuple[Label, ...] = get_args(Label)
OPERATIONS = ("negation", "antonymy", "quantification", "abstraction", "specification", "co-hyponymy")  # shipped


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


class NliTask(Stimuli):
    """Pairs, and the prompt that presents them."""

    pairs: tuple[Pair, ...]
    prompt: Prompt
    interleaved: bool = Field(
        default=False, exclude=True
    )  # whether each operation's first pairs are a fair sample of it
    sampled_from: int = Field(default=0, exclude=True)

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
        sizes = Counter(self.labels.values())
        return {
            "six operations": self.operations == sorted(OPERATIONS),
            "label groups": len(sizes) > 1 and max(sizes.values()) > 1,
            "spans": all(pair.original_span or pair.modified_span for pair in self.pairs),
        }

    def at_scale(self, scale: Scale) -> Self:
        return self.sample(scale.pick(QUICK_PAIRS, len(self.pairs)))

    def sample(self, count: int) -> Self:
        """At most `count` pairs of each operation, grouped by operation."""
        groups = ([pair for pair in self.pairs if pair.operation == name] for name in self.operations)
        kept = (group[:count] if self.interleaved else _spread(group, count) for group in groups)
        return self.model_copy(update={"pairs": tuple(chain(*kept)), "sampled_from": len(self.pairs)})

    def outline(self) -> str:
        counts, labels = Counter(pair.operation for pair in self.pairs), self.labels
        share = f" of {self.sampled_from}" * (self.sampled_from > len(self.pairs))
        listed = ", ".join(f"{count} {name} ({labels[name]})" for name, count in counts.items())
        return f"{len(self.pairs)}{share} pairs are measured: {listed}"

    def diagnosis(self, tokenizer: Tokenizer) -> Iterator[str]:
        words = tokenizer.decode([[token] for token in self.prompt.label_tokens(tokenizer)])
        yield "label tokens: " + ", ".join(f"{word!r} for {label}" for label, word in zip(LABELS, words, strict=True))

    def tokenized(self, tokenizer: Tokenizer) -> dict[str, tuple[object, object]]:
        found: dict[str, tuple[object, object]] = {}
        labels = self.prompt.label_tokens(tokenizer)
        for index, (pair, *ids) in enumerate(zip(self.pairs, *self.prompts(tokenizer), strict=True)):
            name = pair.id if pair.id and pair.id not in found else f"{pair.operation} {index}"
            found[name] = ([pair.model_dump(), self.prompt.model_dump()], [ids, labels])
        return found

    def prompts(self, tokenizer: Tokenizer) -> tuple[list[Tokens], list[Tokens]]:
        """The clean prompts and the corrupted ones."""
        return (
            self.prompt.encode(tokenizer, [(pair.premise, pair.clean) for pair in self.pairs]),
            self.prompt.encode(tokenizer, [(pair.premise, pair.corrupted) for pair in self.pairs]),
        )


def _spread(pairs: list[Pair], count: int) -> list[Pair]:
    """Evenly spaced through each label's pairs, so that the labels keep their shares however the file is sorted."""
    if len(pairs) <= count:
        return pairs
    by_label = sorted(range(len(pairs)), key=lambda at: (pairs[at].modified_label, pairs[at].baseline_label))
    return [pairs[at] for at in sorted(by_label[(2 * step + 1) * len(pairs) // (2 * count)] for step in range(count))]
