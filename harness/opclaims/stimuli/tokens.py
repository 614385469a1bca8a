"""Turn text into token ids the way every experiment must agree on."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from opclaims.errors import DataError

Tokens = tuple[int, ...]

# Some chat templates print the date. This takes the place of the function that transformers gives them for it.
_FIXED_DATE = (
    "{% macro strftime_now(format) %}{% set date = namespace(text=format) %}{% for code, text in date_codes.items() %}"
    "{% set date.text = date.text | replace(code, text) %}{% endfor %}{{ date.text }}{% endmacro %}\n"
)
_DATE_CODES = {f"%{code}": datetime(2025, 1, 1).strftime(f"%{code}") for code in "aAbBcdDeFHIjmMpSTUwWxXyYzZ"}
_DATE_CODES |= {"%-d": "1", "%-m": "1"}


def merging(prompt: str, ending: str) -> str:
    remedy = "; take the space off the end of the frame" if prompt.endswith(" ") else ""
    return f"this tokenizer merges {ending!r} into the end of the prompt {prompt[-40:]!r}{remedy}"


class Tokenizer:
    """A Hugging Face tokenizer, with its own rule about BOS, and never a closing EOS."""

    def __init__(self, wrapped: Any) -> None:
        self._wrapped = wrapped

    @property
    def vocabulary(self) -> dict[str, Any]:
        """Its size, and the tokens that were added to the trained ones."""
        return {"size": len(self._wrapped), "added": sorted(self._wrapped.get_added_vocab())}

    def encode(self, texts: Sequence[str], special: bool = True) -> list[Tokens]:
        if isinstance(texts, str):
            raise TypeError(f"encode takes a list of texts: write encode([{texts[:30]!r}])")
        batch = self._wrapped(list(texts), add_special_tokens=special, return_special_tokens_mask=True)
        encoded = []
        for ids, added in zip(batch["input_ids"], batch["special_tokens_mask"], strict=True):
            while ids and added[len(ids) - 1]:
                ids.pop()
            encoded.append(tuple(ids))
        return encoded

    def decode(self, sequences: Sequence[Sequence[int]]) -> list[str]:
        """Continuations as text. They are decoded after a word, since some decoders drop a leading space."""
        [anchor] = self.encode(["a"], special=False)
        prefix, *texts = self._wrapped.batch_decode([[*anchor, *map(int, ids)] for ids in [(), *sequences]])
        return [text.removeprefix(prefix) for text in texts]

    def continuations(self, prompts: Sequence[str], endings: Sequence[str]) -> list[Tokens]:
        """Each ending's tokens as they fall after its prompt. Alone, Llama-style tokenizers put a space first."""
        found = self.tokens_after(prompts, endings)
        for prompt, ending, tokens in zip(prompts, endings, found, strict=True):
            if not tokens:
                raise DataError(merging(prompt, ending))
        return found

    def tokens_after(self, prompts: Sequence[str], endings: Sequence[str]) -> list[Tokens]:
        """As `continuations`, but none for an ending that merges into its prompt."""
        joined = self.encode([prompt + ending for prompt, ending in zip(prompts, endings, strict=True)], special=False)
        both = zip(self.encode(prompts, False), joined, strict=True)
        return [whole[len(head) :] if whole[: len(head)] == head else () for head, whole in both]

    def token_at(self, text: str, character: int) -> int:
        """The index of the last token that covers a character."""
        spans = self._wrapped(text, return_offsets_mapping=True)["offset_mapping"]
        return max(index for index, (start, end) in enumerate(spans) if start <= character and end > start)

    def chat(self, message: str) -> str:
        """One user turn and the opening of the reply, thinking off. Encode it without special tokens."""
        if not self._wrapped.chat_template:
            raise DataError("the prompt asks for the chat template, and this tokenizer has none")
        turn = [{"role": "user", "content": message}]
        template = _FIXED_DATE + self._wrapped.get_chat_template()
        fixed = {"chat_template": template, "date_codes": _DATE_CODES, "enable_thinking": False}
        return str(self._wrapped.apply_chat_template(turn, tokenize=False, add_generation_prompt=True, **fixed))
