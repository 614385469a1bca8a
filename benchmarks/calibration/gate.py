"""Two models whose true figures are equal: how often does one seem to have moved, or to have regressed?"""

import numpy as np
from benchmarks.calibration import power, threshold
from benchmarks.calibration.planted import verdict

from opclaims.judging.criteria import NEGLIGIBLE
from opclaims.kinds import MARGIN
from opclaims.papers.operators.summaries import OverOperands
from opclaims.records.paired import Difference, with_intervals
from opclaims.summaries import Found


def papers_size(random, seed):
    """Every deciding figure and verdict, as in the trial of power."""
    summaries, figures, verdicts = power.sample(random, seed), [], []
    for claim, domain in power.deciding_tests():
        verdicts.append(verdict(claim, domain, summaries))
        for experiment, _, name in (figure.partition(".") for figure in claim.strength):
            own = summaries.get((domain.name, experiment)) or summaries[experiment]
            figures.append(Found.of(own, experiment).figures[name])
    return figures, verdicts


def weak(random, seed):
    """Thirty margins and rates so small that 15% of one is lost in its noise, on 4 to 64 operands."""
    over, figures = OverOperands(seed), []
    for rows in _GRIDS * 5:
        figures.append(MARGIN("", 0.2 + over.mean(rows, threshold.scatter(random, rows))))
        figures.append(threshold.rate(random, over, rows, 0.2)[0])
    return figures, []


_GRIDS = [threshold.grid(size) for size in (4, 12, 64)]


def alarms(plant, trials):
    """The shares of comparisons with a real move, and that fail the gate. The two samples are independent."""
    random, moved, failed = np.random.default_rng(0), 0, 0
    for trial in range(trials):
        (old, were), (new, are) = (plant(random, trial % 20) for _ in range(2))
        both = [Difference("", "", before, after, True, True) for before, after in zip(old, new, strict=True)]
        found = with_intervals(both, NEGLIGIBLE)
        moved += any(each.is_real for each in found)
        failed += any(each.regressed for each in found) or ("holds", "refuted") in zip(were, are, strict=True)
    return moved / trials, failed / trials


def rows():
    plants = {"every deciding figure, at the papers' size": (papers_size, 200), "thirty weak figures": (weak, 1000)}
    for name, (plant, trials) in plants.items():
        moved, failed = alarms(plant, trials)
        yield {"figures": name, "comparisons": trials, "a real move": f"{moved:.1%}", "the gate fails": f"{failed:.1%}"}
