"""What an edit costs on prose that has nothing to do with the grid."""

from collections.abc import Sequence

from opclaims.analysis.resampling import Draws
from opclaims.engine.edits import Variant
from opclaims.papers.operators.paradigm import Intervention, Paradigm
from opclaims.stimuli.guard import Cell

_CHARACTERS, _TOKENS, _PAIRS = 600, 64, 3  # the authors' cuts; their pairs are the first three


def offtask_cost(paradigm: Paradigm, intervention: Intervention, passages: Sequence[str]) -> tuple[Draws, Draws]:
    """KL(clean, steered), averaged over every token as the paper does, and over the edited tokens alone."""
    prompts = [ids[:_TOKENS] for ids in paradigm.tokenizer.encode([passage[:_CHARACTERS] for passage in passages])]
    edits = [edit for pair in paradigm.pairs[:_PAIRS] if (edit := intervention(Cell(*pair, 0)))]
    variants = [Variant(prompt, (edit,)) for prompt in prompts for edit in edits]
    divergences = paradigm.model.divergences(variants)
    at_edits = [
        kl[list(edit.positions or range(len(kl)))] for kl, (_, [edit]) in zip(divergences, variants, strict=True)
    ]
    passage = [f"passage {at}" for at in range(len(prompts)) for _ in edits]
    spread, edited = (paradigm.over.items.mean([kl.mean() for kl in each], passage) for each in (divergences, at_edits))
    return spread.clip(min=0), edited.clip(min=0)
