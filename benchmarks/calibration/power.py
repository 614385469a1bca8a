"""Effects of the papers' size, on as many items as paper scale has: how often does each deciding test hold?

Sizes are those of Qwen3-1.7B. The papers print no spreads, so those are what the SmolLM2 models show.
"""

from collections import Counter, defaultdict
from types import SimpleNamespace

import numpy as np
from benchmarks.calibration.planted import cells, hits, scatter, shared, verdict

from opclaims.analysis import factorization, subspaces
from opclaims.analysis.resampling import peak
from opclaims.catalog import registry
from opclaims.judging.claims import claims_in
from opclaims.judging.findings import findings_in
from opclaims.kinds import MARGIN, PLACE, RATE, SHARE, SUBSPACE
from opclaims.papers.nli import contamination, dissociation, interference
from opclaims.papers.nli.crossfit import SHUFFLES
from opclaims.papers.nli.heldout_steering import flip_rate
from opclaims.papers.nli.summaries import OverPremises
from opclaims.papers.operators.effects import Effect
from opclaims.papers.operators.nulls import FRESH_DRAWS
from opclaims.papers.operators.summaries import OverOperands
from opclaims.papers.operators.trials import NOISE_DRAWS
from opclaims.terms import COMPONENTS

DOMAINS = {domain.name: domain for domain in registry.shipped_domains()}
ABLE = {"can_do_task": True}
HELD_OUT, FROZEN = slice(6, None), slice(64)


def _cells(name, operands=slice(None)):
    return cells(DOMAINS[name].stimuli, operands)


class Grids:
    def __init__(self, random, seed):
        self.random, self.over = random, OverOperands(seed)

    def margins(self, rows, mean, spread=None):
        """The weakest pairs, those that share a word among them, have under half of the mean. Cells vary by a third."""
        pair = rows.groupby(["source", "target"], observed=True).ngroup()
        order = pair.value_counts().sort_values(kind="stable").index.to_numpy().argsort()
        means = mean * np.linspace(0.45, 1.55, pair.nunique())[order][pair]
        return means + (spread or np.abs(means) / 3) * scatter(self.random, rows)

    def swapped(self, rows, steered, clean, noise):
        draws = len(NOISE_DRAWS) / rows.operand.nunique()
        redrawn = noise * self.random.standard_normal(len(rows)) / draws**0.5
        return rows.assign(clean=self.margins(rows, clean), steered=steered, random=0.0, redrawn=redrawn)

    def swap(self, name, mean, operands=slice(None), clean=-7.0, spread=None):
        rows = _cells(name, operands)
        rows = self.swapped(rows, self.margins(rows, mean, spread), clean, spread or 0.4 * mean)
        found = Effect.of(self.over, rows)
        within = found.effect + self.over.mean(rows, 0.1 + 0.1 * mean * scatter(self.random, rows))
        return found.figures() | {"in_sample_effect": MARGIN("", within)}

    def null(self, mean, spread, real=22.6):
        """`spread` is that of one draw's mean margin, as a share of the real effect."""
        rows = _cells("countries")
        draws = FRESH_DRAWS[1] / rows.operand.nunique()
        steered = mean + spread * real * shared(self.random, rows.operand) / draws**0.5
        return Effect.of(self.over, self.swapped(rows, steered, -7.0, 0.4 * real)).figures()

    def sites(self):
        rows = _cells("countries")
        clean, whole = self.margins(rows, -7.0), self.margins(rows, 28.9)
        shifts = {
            "band_all": whole,
            "band_query": whole - 0.2 + 0.5 * scatter(self.random, rows),
            "band_entity": 1.8 + 0.04 * 28.7 * scatter(self.random, rows),
            "band_first": 2.3 + 0.14 * 28.7 * scatter(self.random, rows),
        }
        return {"clean": {"margin": MARGIN("", self.over.mean(rows, clean))}} | {
            name: {
                "margin": MARGIN("", self.over.mean(rows, clean + shift)),
                "shift": {"mean": MARGIN("", self.over.mean(rows, shift))},
            }
            for name, shift in shifts.items()
        }

    def geometry(self):
        def term(share, *shape):
            return share**0.5 * self.random.standard_normal((*shape, 64))

        uneven = np.exp(0.2 * self.random.standard_normal((12, 1, 1)))
        states = term(0.86, 1, 5) + uneven * (term(0.025, 12, 1) + term(0.09, 12, 5))
        shares = factorization.shares(self.over.items.mean(factorization.squares(states), range(12)))
        return {"query": {name: SHARE("", draws) for name, draws in shares.items()}}

    def rates(self, rows, rates, alike):
        found = hits(self.random, rows, rates, alike)
        return found, {name: RATE("", self.over.rate(rows, own)) for name, own in found.items()}

    def gain(self, rows, first, second):
        return self.over.gain("", rows.assign(hit=first), rows.assign(hit=second), "hit")

    def ladder(self, name):
        rows, said = _cells(name), {"clean": 0.031, "composed": 0.518, "donor": 0.509, "leave_cell_out": 0.357}
        found, rates = self.rates(rows, said, 0.95)
        _, other = self.rates(rows, {"composed": 0.018, "wrong_operand": 0.344}, 0.5)
        summary = defaultdict(dict, {rung: {"says_target": rate} for rung, rate in rates.items()})
        for rung, rate in other.items():
            summary[rung]["says_other"] = rate
        return {**summary, "composed_minus_donor": self.gain(rows, found["composed"], found["donor"])}

    def transfer(self, operands):
        """The paper has no such control. Its calibrated rate is 51%, and an unrelated prompt names no operand."""
        rows = _cells("countries", operands)
        said, rates = self.rates(rows, {"ceiling": 0.53, "steered": 0.513, "unrelated": 0.02}, 0.8)
        own, _ = self.rates(rows, {"steered": 0.8, "unrelated": 0.1}, 0.2)
        gains = {"says_target_gain": said, "own_answer_gain": own}
        return rates | {name: self.gain(rows, at["steered"], at["unrelated"]) for name, at in gains.items()}

    def marker(self):
        """The paper's margin moves by 16 at an overdose. A third of that is planted at the calibrated dose."""
        draws = [self.over.items.mean(self.random.normal(mean, 3, 60), range(60)) for mean in (5.4, 5.4, -3.6)]
        luck = self.over.items.luck(self.random.normal(0, 1, 5), "marker")
        added, subtracted = ({"mean": MARGIN("", each - luck)} for each in draws[:2])
        return {"heldout_operands": 60, "heldout_clean": MARGIN("", draws[2]), "added": added, "subtracted": subtracted}

    def summaries(self):
        dosed = {"ceiling": 0.585, "calibrated": 0.608, "overdose": 0.004}
        return {
            "swap": self.swap("countries", 21.8),
            "heldout": self.swap("countries", 20.0, HELD_OUT),
            ("animals", "swap"): self.swap("animals", 18.1),
            ("animals", "heldout"): self.swap("animals", 18.0, HELD_OUT),
            ("arithmetic", "heldout"): self.swap("arithmetic", -0.43, slice(5, None), -0.4, spread=2),
            ("logic", "heldout"): self.swap("logic", 0.2, HELD_OUT, -1.0, spread=2),  # no better than random
            "permuted": self.null(0.68, 0.32),
            "nulls": {"subspace": self.null(0.75, 0.15)},
            "sites": self.sites(),
            "geometry": self.geometry(),
            "composition": self.ladder("countries"),
            "equivalence": self.ladder("countries-wide"),
            "frozen_dose": self.rates(_cells("countries-wide", FROZEN), dosed, 0.85)[1],
            "calibrated": {
                "heldout": self.transfer(HELD_OUT),
                **{name: self.transfer(slice(None)) for name in ("frames", "wording")},
            },
            "marker": self.marker(),
        }


class Pairs:
    """300 pairs of each of six operations, of which 50 test steering; and 300 crossed premises."""

    def __init__(self, random, seed):
        self.random, self.operations = random, np.repeat(np.arange(6), 300)
        self.over = OverPremises(seed, list(map(str, range(1800))), self.operations)
        self.crossed = OverPremises(seed, list(map(str, range(300))) * 6, np.repeat(np.arange(6), 300))
        self.tested = [own[:50] for own in self.over.members]

    def accuracy(self, rate, pairs, over=None):
        return RATE("", (over or self.over).rate(self.random.random(len(pairs)) < rate, pairs, refitted=True))

    def within(self, over, size):
        rates = {"within_contradiction_accuracy": 0.539, "within_neutral_accuracy": 0.655}
        return {
            name: self.accuracy(rate, size * at + np.arange(size), over)
            for at, (name, rate) in enumerate(rates.items())
        }

    def selectivity(self, ratio):
        """Energies are exponential, so they vary by their own size."""
        means = np.where(self.operations[:, None] == np.arange(6), ratio**2, 1)
        return subspaces.ratio(self.over.matrix(self.random.exponential(means)))

    def flips(self, rate):
        """The paper prints no rate for random directions, so they are given one pair in ten."""
        pairs, rates = np.concatenate(self.tested), {"caa": (rate, 1), "random": (0.1, 3)}
        drawn = {name: self.random.random((len(pairs), draws)) < own for name, (own, draws) in rates.items()}
        return {"flip_rate": {name: RATE("", flip_rate(self.over, own, pairs)) for name, own in drawn.items()}}

    def answered(self, rates):
        """Three quarters of the test pairs are answered rightly."""
        pairs = np.concatenate([own[:38] for own in self.tested])
        flips = {
            regime: {
                name: RATE("", self.over.rate(self.random.random(len(pairs)) < at, pairs)) for name, at in own.items()
            }
            for regime, own in rates.items()
        }
        return {"pairs": len(pairs), **flips}

    def half_dosed(self, others, selectivity):
        """`others` are [source, target]. Noise flips 5%, and a pair that one direction flips, others tend to."""
        pool = np.concatenate([own[:150] for own in self.over.members])
        chances = 0.05 + np.where(np.eye(6), 0.45, others).T[self.operations[pool]]
        fragile = self.random.gamma(8, 1 / 8, (len(pool), 1))
        flips = self.random.random(chances.shape) < fragile * chances
        noise = self.random.random((len(pool), interference.RANDOM_DIRECTIONS, 6)) < 0.05 * fragile[:, None]
        matrix, every = self.over.excess(flips, noise, pool), np.arange(6)
        means = np.where(self.operations[:, None] == every, np.square(selectivity), 1)
        ratios = subspaces.ratios(self.over.matrix(self.random.exponential(means)))
        return {
            "operations": 6,
            "working_directions": 6,
            "whole": interference.sizes(matrix, every % 2, every),
            "dissociation": dissociation.dissociation(list("abcdef"), ratios, matrix, every),
        }

    def contamination(self, others, own, layers):
        """Over a rate of 5% for noise. A pair that flips at one layer tends to at others."""
        chances = (
            0.05 + np.c_[np.where(np.eye(6), own, self.random.permutation(others).reshape(6, 6)), np.zeros((6, 3))]
        )
        shape = (50, 9, layers)
        fragile = (self.random.gamma(2, 0.5, (50, 1, 1)) * row[:, None] for row in chances)
        outcomes = [SimpleNamespace(flipped=self.random.random(shape) < each) for each in fragile]
        data = SimpleNamespace(over=self.over, depth=layers, task=SimpleNamespace(features={"label groups": False}))
        steerer = SimpleNamespace(data=data, test=self.tested)
        return contamination._sizes(steerer, contamination._matrix(steerer, outcomes, np.arange(layers)))

    def evidence(self):
        depths = np.linspace(0, 1, 28)
        curve = np.exp(-(((depths - 0.86) / 0.15) ** 2))
        by_pair = curve * self.random.normal(1, 1, (1800, 1)) + 0.3 * self.random.standard_normal((1800, 28))
        height, depth = peak(self.over.by_operation(by_pair).mean(2), depths)
        return {"peak": MARGIN("", height), "peak_depth": PLACE("", depth)}

    def summaries(self):
        every, ratios = np.arange(1800), dict(zip(COMPONENTS, (1.344, 1.513, 1.408), strict=True))
        accuracies = dict(zip(COMPONENTS, (0.944, 0.934, 0.966), strict=True))
        decoding = {
            name: {
                "accuracy": {"mean": self.accuracy(rate, every)},
                "mean_over_layers": {"rank_4_random_accuracy": self.accuracy(0.5, every)},
                **self.within(self.over, 900),
            }
            for name, rate in accuracies.items()
        }
        held_out = {name: SUBSPACE("", self.selectivity(ratio)) for name, ratio in ratios.items()}
        by_chance = 1 + 0.04 * self.random.standard_normal(SHUFFLES * 28).max()
        # The paper's five largest cells; the rest are at most 0.07, and its row means are 0.018 to 0.057.
        others = np.r_[0.112, 0.095, 0.083, 0.081, 0.076, np.linspace(0, 0.06, 31)]
        # It gives no size where steering works, but most cells are "near zero". Of the source means, those of
        # quantification, co-hyponymy and antonymy are not printed, and are put at the mean cell's 0.04.
        selectivity, as_source = (2.13, 1.96, 1.88, 1.21, 1.03, 1), np.array([0.028, 0.04, 0.04, 0.065, 0.018, 0.04])
        forward = self.contamination(others, 0.1, 28) | {"best_layer_own_excess": 0.29}
        steering = {"forward": self.flips(0.237), "inverse": self.flips(0.403)}
        by_regime = {"forward": {"caa": 0.237, "svd": 0.077}, "inverse": {"caa": 0.403, "svd": 0.74}}
        crossed = {
            name: {
                "accuracy": self.accuracy(rate, every, self.crossed),
                "heldout_squared_ratio": SUBSPACE("", self.selectivity(ratios[name])),
                **self.within(self.crossed, 900),
            }
            for name, rate in accuracies.items()
        }
        return {
            "decoding": decoding | {"every_pair": True},
            "crossed_set": crossed | {"every_pair": True},
            "selectivity": {name: {"heldout_squared_ratio": own} for name, own in held_out.items()},
            "crossfit": {
                at: {"squared_ratio": own, "best_shuffled_squared_ratio": by_chance} for at, own in held_out.items()
            },
            "heldout_steering": ABLE | steering | {"answered": self.answered(by_regime)},
            "steering": ABLE | steering,
            "contamination": ABLE | {"forward": forward},
            "interference": ABLE | self.half_dosed(as_source[:, None], selectivity),
            "localisation": ABLE | {"evidence": self.evidence()},
        }


def deciding_tests():
    for paper in registry.papers():
        for finding in findings_in(paper.claims):
            home = next(domain for domain in paper.shipped if finding.suits(domain))
            for test in finding.tests(home)[: len(finding.decided_by)]:
                domain = DOMAINS[test.domain]
                yield next(at for at in claims_in(paper.claims) if at.id == test.id and at.suits(domain)), domain


def sample(random, seed):
    return Grids(random, seed).summaries() | Pairs(random, seed).summaries()


def rows(trials):
    random, counts, tests = np.random.default_rng(0), defaultdict(Counter), list(deciding_tests())
    for trial in range(trials):
        summaries = sample(random, trial % 20)
        for claim, domain in tests:
            counts[claim.id, domain.name][verdict(claim, domain, summaries)] += 1
    return [
        {"test": f"`{id}`", "domain": domain, **{at: f"{own[at] / trials:.0%}" for at in ("holds", "refuted")}}
        for (id, domain), own in counts.items()
    ]
