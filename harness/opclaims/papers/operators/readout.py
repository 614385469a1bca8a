"""Run a paradigm's cells under named conditions, and tabulate what the model then prefers and says."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from opclaims.engine.edits import Variant
from opclaims.errors import DataError
from opclaims.papers.operators.matching import contains, contains_word, loops
from opclaims.papers.operators.paradigm import Intervention, Paradigm
from opclaims.stimuli.guard import Cell

UNRELATED_PROMPT = "Purple bananas sleep"
SHORT, LONG = 3, 8  # tokens generated
_RIVALS = 11  # other operands whose answers the target is compared with


class Condition(NamedTuple):
    labels: Mapping[str, object]  # columns that name it in the table
    edit: Intervention | None
    cells: Sequence[Cell]
    unrelated: bool = False  # use the unrelated prompt in place of each cell's own
    scored: Sequence[int] | None = None  # for each operand, the operand whose answer counts as the target


def variants(paradigm: Paradigm, conditions: Sequence[Condition]) -> list[Variant]:
    [unrelated] = paradigm.tokenizer.encode([UNRELATED_PROMPT])
    made = []
    for condition in conditions:
        for cell in condition.cells:
            edit = condition.edit(cell) if condition.edit else None
            prompt = unrelated if condition.unrelated else paradigm.prompts[cell.operand][cell.source]
            made.append(Variant(prompt, (edit,) if edit else ()))
    return made


def measure(paradigm: Paradigm, conditions: Sequence[Condition], generate: int = 0, kl: bool = False) -> pd.DataFrame:
    """One row for each condition and cell: its margin and, with `generate`, its rank and text."""
    conditions = [condition for condition in conditions if condition.cells]
    if not conditions:
        raise DataError("the guard drops every cell that this experiment tests")
    cells = [cell for condition in conditions for cell in condition.cells]
    source, target, operand = np.array(cells).T
    scored = [each.scored[cell.operand] if each.scored else cell.operand for each in conditions for cell in each.cells]
    first, count = np.array(paradigm.first), len(paradigm.operands)
    tokens = [first[scored, target], first[operand, source]]
    if generate:
        tokens += list(first[paradigm.next_operands(min(count - 1, _RIVALS))[operand, target].T, target])
    reading = paradigm.model.read(
        variants(paradigm, conditions), np.stack(tokens, 1), rank=generate > 0, divergence=kl, generate=generate
    )
    labels = pd.DataFrame([condition.labels for condition in conditions])
    rows = labels.loc[labels.index.repeat([len(condition.cells) for condition in conditions])].reset_index(drop=True)
    rows["source"], rows["target"] = (pd.Categorical.from_codes(at, paradigm.operators) for at in (source, target))
    rows["operand"] = pd.Categorical.from_codes(operand, paradigm.operands)
    rows["margin"] = reading.margins.astype(float)
    if kl:
        rows["kl"] = reading.divergences.astype(float)
    if generate:
        rows["rank"] = reading.ranks
        same = np.stack(tokens[2:], 1) == tokens[0][:, None]
        rows["prefers_own_answer"] = (same | (reading.logits[:, 2:] < reading.logits[:, :1])).all(1)
        rows = rows.assign(**_texts(paradigm, cells, reading.generated))
    return rows


def forced_choice(paradigm: Paradigm, conditions: Sequence[Condition]) -> dict[str, np.ndarray]:
    """Columns for `measure`'s rows: the target's mean token log-probability, and whether it beats the operand's
    other answers."""
    _, target, operand = np.array([cell for condition in conditions for cell in condition.cells]).T
    known = paradigm.answered[operand]
    repeated = [
        variant for variant, own in zip(variants(paradigm, conditions), known.sum(1), strict=True) for _ in range(own)
    ]
    scores = np.full(known.shape, -np.inf)
    scores[known] = paradigm.model.log_probabilities(
        repeated, [at for row in operand for at in paradigm.answers[row] if at]
    )
    words = np.char.lower(paradigm.golds)
    return {
        "target_logprob": scores[np.arange(len(target)), target],
        "forced_choice": words[operand, scores.argmax(1)] == words[operand, target],
    }


def _texts(paradigm: Paradigm, cells: list[Cell], generated: np.ndarray) -> dict[str, Sequence[object]]:
    golds, texts, others = paradigm.golds, paradigm.tokenizer.decode(generated.tolist()), paradigm.next_operands(1)
    answers = {
        "target": [golds[operand][target] for _, target, operand in cells],
        "source": [golds[operand][source] for source, _, operand in cells],
        "other": [golds[others[operand, target, 0]][target] for _, target, operand in cells],
    }
    columns: dict[str, Sequence[object]] = {"text": texts}
    for name, wanted in answers.items():
        columns[f"says_{name}"] = list(map(contains, texts, wanted))
        columns[f"says_{name}_word"] = list(map(contains_word, texts, wanted))
    if generated.shape[1] > SHORT:
        columns["loops"] = list(map(loops, generated.tolist()))
    return columns
