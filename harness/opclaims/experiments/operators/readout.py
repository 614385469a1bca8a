"""Run a paradigm's cells under named conditions, and tabulate what the model then prefers and says."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from opclaims.analysis.bootstrap import Interval, operator_interval
from opclaims.engine.edits import Variant
from opclaims.errors import DataError
from opclaims.experiments.operators.paradigm import Intervention, Paradigm
from opclaims.experiments.subject import Summary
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
        tokens += [first[(operand + step) % count, target] for step in range(1, min(count, 1 + _RIVALS))]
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
    repeated = [variant for variant in variants(paradigm, conditions) for _ in paradigm.operators]
    answers = [answer for row in operand for answer in paradigm.answers[row]]
    scores = paradigm.model.log_probabilities(repeated, answers).reshape(len(operand), -1)
    words = np.char.lower(paradigm.golds)
    return {
        "target_logprob": scores[np.arange(len(target)), target],
        "forced_choice": words[operand, scores.argmax(1)] == words[operand, target],
    }


def by(rows: pd.DataFrame, *columns: str) -> dict[Any, pd.DataFrame]:
    """The table's parts, in order of appearance."""
    return dict(iter(rows.groupby(list(columns) if len(columns) > 1 else columns[0], sort=False, observed=True)))


def _texts(paradigm: Paradigm, cells: list[Cell], generated: np.ndarray) -> dict[str, Sequence[object]]:
    golds, texts = paradigm.golds, paradigm.tokenizer.decode(generated.tolist())
    answers = {
        "target": [golds[operand][target] for _, target, operand in cells],
        "source": [golds[operand][source] for source, _, operand in cells],
        "other": [golds[(operand + 1) % len(golds)][target] for _, target, operand in cells],
    }
    columns: dict[str, Sequence[object]] = {"text": texts}
    for name, wanted in answers.items():
        columns[f"says_{name}"] = list(map(contains, texts, wanted))
        columns[f"says_{name}_word"] = list(map(contains_word, texts, wanted))
    if generated.shape[1] > SHORT:
        columns["loops"] = list(map(loops, generated.tolist()))
    return columns


def contains(text: str, answer: str) -> bool:
    """The paper's rule, under which "euro" is in "Europe"."""
    return answer.lower() in text.lower()


def contains_word(text: str, answer: str) -> bool:
    """The answer, or its plural, as whole words."""
    return contains(text, answer) and bool(re.search(rf"(?<!\w){re.escape(answer.lower())}s?(?!\w)", text.lower()))


def loops(tokens: Sequence[int]) -> bool:
    """Whether at least half of the tokens repeat an earlier one."""
    return len(set(tokens)) <= len(tokens) // 2


def estimate(rows: pd.DataFrame, values: pd.Series | np.ndarray, level: float = 0.95) -> Interval:
    """The mean of one value for each row, with its operator-bootstrap interval."""
    sources, targets = (rows[column].cat.codes.to_numpy() for column in ("source", "target"))
    return operator_interval(np.asarray(values), sources, targets, level)


def gain(rows: pd.DataFrame, baseline: pd.DataFrame, column: str, level: float = 0.95) -> Interval:
    """The paired difference between two conditions on the same cells."""
    return estimate(rows, rows[column].to_numpy(float) - baseline[column].to_numpy(float), level)


def behaviour(rows: pd.DataFrame) -> Summary:
    """What the model does under one condition."""
    return {
        **rows[["margin", "says_target", "says_source", "says_other"]].mean().to_dict(),
        "median_rank": rows["rank"].median(),
        "top_1": (rows["rank"] == 0).mean(),
    }


def guard(paradigm: Paradigm, operands: Sequence[int]) -> Summary:
    """How much data a verdict rests on."""
    return {
        "kept": len(paradigm.cells_of(operands)),
        "total": len(paradigm.pairs) * len(operands),
        "operands": len(operands),
        "operators": len(paradigm.operators),
    }
