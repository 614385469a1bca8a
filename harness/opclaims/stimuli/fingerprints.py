"""A short hash of each stimulus's token ids, so that a comparison can say which ones now tokenize differently."""

from opclaims.digests import digest
from opclaims.stimuli.grid import Grid
from opclaims.stimuli.guard import TokenizedGrid
from opclaims.stimuli.nli import NliTask
from opclaims.stimuli.tokens import Tokenizer


def fingerprints(stimuli: Grid | NliTask, tokenizer: Tokenizer) -> dict[str, str]:
    """Each value is a hash of the text, a colon, and a hash of the ids."""
    found: dict[str, tuple[object, object]] = {}
    if isinstance(stimuli, NliTask):
        labels = stimuli.prompt.label_tokens(tokenizer)
        for index, (pair, *ids) in enumerate(zip(stimuli.pairs, *stimuli.prompts(tokenizer), strict=True)):
            name = pair.id if pair.id and pair.id not in found else f"{pair.operation} {index}"
            found[name] = ([pair.model_dump(), stimuli.prompt.model_dump()], [ids, labels])
    else:
        wordings = [TokenizedGrid(stimuli, tokenizer, frame) for frame in range(len(stimuli.frames))]
        wordings += [TokenizedGrid(stimuli.reworded(), tokenizer)] if stimuli.rewording else []
        for row, operand in enumerate(stimuli.operands):
            for column, operator in enumerate(stimuli.operators):
                found[f"{operand} / {operator}"] = (
                    [(each.texts[row][column], each.golds[row][column]) for each in wordings],
                    [(each.prompts[row][column], each.answers[row][column]) for each in wordings],
                )
    return {name: f"{digest(text)[:6]}:{digest(ids)[:6]}" for name, (text, ids) in found.items()}
