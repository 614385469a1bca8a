"""Controls for the swap: other labellings of the same directions, and a vector that only knows the answers."""

import numpy as np
import pandas as pd

from opclaims.analysis import ranks
from opclaims.catalog.subject import Measurement, Subject
from opclaims.engine.edits import Edit, Variant
from opclaims.kinds import COUNT, FIXED, MARGIN, ORDER, about
from opclaims.papers.operators.noise import matched
from opclaims.papers.operators.paradigm import CALIBRATED_DOSE, DOSE, Band, Paradigm
from opclaims.papers.operators.readout import SHORT, Condition, measure
from opclaims.papers.operators.summaries import by
from opclaims.stimuli.grid import Grid
from opclaims.terms import Scale

_MOST_LABELLINGS = 720  # past six operators, this many are drawn


def labellings(subject: Subject, grid: Grid, scale: Scale, *, dose: float = DOSE, layers: Band = None) -> Measurement:
    """Every assignment of directions to operators. All of them reuse the same few vectors, so each runs once."""
    paradigm = Paradigm(subject, grid, band=layers)
    operands, count = paradigm.spread(scale.pick(4, 12)), len(paradigm.operators)
    edits = [Edit("add", paradigm.band, dose * vectors) for vectors in paradigm.vectors]
    variants = [
        Variant(prompt, (edit,)) for edit in edits for operand in operands for prompt in paradigm.prompts[operand]
    ]
    first = np.maximum(paradigm.first, 0)  # what is read for a gap is never used
    tokens = [first[operand] for _ in edits for operand in operands for _ in range(count)]
    logits = np.zeros((count, count, len(operands), count, count))  # from, to, operand, prompt, answer
    logits[*np.array(paradigm.pairs).T] = paradigm.model.read(variants, tokens).logits.reshape(-1, *logits.shape[2:])

    source, target, operand = np.array(paradigm.cells_of(operands)).T
    orders, cell = ranks.orders(count, _MOST_LABELLINGS, paradigm.seed), np.arange(len(source))
    under = (logits[order[source], order[target], np.searchsorted(operands, operand), source] for order in orders)
    by_cell = np.stack([read[cell, target] - read[cell, source] for read in under], 1)
    margins = paradigm.over.items.mean(by_cell, np.array(paradigm.operands)[operand])
    names = [", ".join(paradigm.operators[at] for at in order) for order in orders]
    place = (margins >= margins[:, :1]).sum(1)
    summary = {
        **paradigm.guard(operands),
        "labellings": FIXED.exact("labellings tried", len(orders)),
        "true_margin": MARGIN("the steered margin of the true labelling", margins[:, 0]),
        "best_other_margin": MARGIN("the best steered margin of any other labelling", margins[:, 1:].max(1)),
        "true_place": COUNT("the true labelling's place", place),
        "p": ORDER("the share of labellings that do as well as the true one", place / len(orders)),
    }
    return Measurement(pd.DataFrame({"labelling": names, "margin": margins[0]}), summary)


def answer_vector(subject: Subject, grid: Grid, scale: Scale, *, layers: Band = None) -> Measurement:
    """The operator vectors beside the norm-matched difference of the answers' mean output embeddings."""
    paradigm = Paradigm(subject, grid, band=layers)
    operands = paradigm.spread(scale.pick(6, None))
    known = (np.array(paradigm.first)[own, at] for at, own in enumerate(paradigm.answered.T))
    embeddings = np.stack([paradigm.model.head.rows(own).sum(0) / max(1, len(own)) for own in known])
    kinds = {
        "operator": paradigm.vectors,
        "answers": matched(paradigm.differences(embeddings[:, None]), paradigm.vectors),
    }
    conditions = [
        Condition({"vector": kind, "dose": name}, paradigm.steer(dose * vectors), paradigm.cells_of(operands))
        for name, dose in (("overdose", DOSE), ("calibrated", CALIBRATED_DOSE))
        for kind, vectors in kinds.items()
    ]
    rows = measure(paradigm, conditions, generate=SHORT)
    parts = by(rows, "vector", "dose")
    summary = {
        **paradigm.guard(operands),
        **{
            f"{kind}_{dose}": about(f"the {kind} vector, {dose}", paradigm.over.behaviour(part))
            for (kind, dose), part in parts.items()
        },
        "operator_minus_answers": paradigm.over.gain(
            "how much more often the operator vector says the target than a vector of the answers does",
            parts["operator", "calibrated"],
            parts["answers", "calibrated"],
            "says_target_word",
        ),
    }
    return Measurement(rows, summary)
