"""The control for "arithmetic fails": read the answer where the model writes it, and first check that it can."""

import numpy as np

from opclaims.catalog.subject import Measurement, Subject
from opclaims.engine.edits import Variant
from opclaims.kinds import RATE, about
from opclaims.papers.operators.composition import patch
from opclaims.papers.operators.effects import Effect
from opclaims.papers.operators.paradigm import CALIBRATED_DOSE, Band, Paradigm
from opclaims.papers.operators.readout import Condition, measure
from opclaims.papers.operators.trials import NOISE_DRAWS, Trial, swap_rows
from opclaims.stimuli.grid import Grid
from opclaims.stimuli.guard import TokenizedGrid
from opclaims.stimuli.tokens import Tokenizer
from opclaims.terms import Scale


def competence(
    subject: Subject, grid: Grid, scale: Scale, *, dose: float = CALIBRATED_DOSE, layers: Band = None
) -> Measurement:
    paradigm = Paradigm(subject, after_the_space(grid, subject.tokenizer), band=layers)
    build, test = paradigm.halves()
    (vectors, cells), known = paradigm.held_out(build, test), np.argwhere(paradigm.answered)
    answers = np.unique(own := np.array(paradigm.first)[paradigm.answered])
    prompts = [Variant(paradigm.prompts[operand][operator]) for operand, operator in known]
    chosen = answers[paradigm.model.read(prompts, np.tile(answers, (len(prompts), 1))).logits.argmax(1)]
    rows = swap_rows(paradigm, [Trial({}, dose * vectors, cells, redraws=NOISE_DRAWS)])
    rows["donor"] = measure(paradigm, [Condition({}, patch(paradigm, "donor"), cells)]).margin
    right = paradigm.over.items.rate(chosen == own, np.array(paradigm.operands)[known[:, 0]], len(chosen))
    summary = {
        **paradigm.guard(test),
        "clean_accuracy": RATE("the right answer leads the grid's other answers", right),
        "donor_sign_correct": RATE("cells that a donor state flips", paradigm.over.rate(rows, rows.donor > 0)),
        **about("on held-out operands, fairly scored", Effect.of(paradigm.over, rows).figures(rows)),
    }
    return Measurement(rows, summary)


def after_the_space(grid: Grid, tokenizer: Tokenizer) -> Grid:
    """Put a space before the answer: in the prompt if the tokenizer makes it a token, else in the answer."""
    spaced = grid.model_copy(update={"space_before_answer": True})
    starts = {answer[:1] for row in TokenizedGrid(spaced, tokenizer).answers for answer in row}
    if "".join(tokenizer.decode(list(starts))).strip():
        return spaced
    return grid.model_copy(update={"space_before_answer": False, "frames": tuple(f"{frame} " for frame in grid.frames)})
