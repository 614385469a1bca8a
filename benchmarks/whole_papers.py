"""Time every experiment that the papers run on their models, at paper scale, on random weights of those shapes.

Such a model cannot do NLI, and is steered all the same. Loading, the twins, the cache and judging are left out.
"""

import argparse
import gc
import time
from collections import Counter
from unittest import mock

import torch

from opclaims.catalog.subject import Subject
from opclaims.cli.listing import known_claims
from opclaims.engine import devices
from opclaims.engine.adoption import adopt
from opclaims.engine.checkpoint import TOKENIZER_FILES, locate
from opclaims.papers.nli import accuracy
from opclaims.results.models import DEFAULT_MODEL
from opclaims.results.study import read_extras
from opclaims.runs.checks import checks_of
from opclaims.runs.plan import Plan
from opclaims.summaries import Found
from opclaims.terms import Scale
from shapes import SHAPES, with_random_weights


def tables_of(name):
    """Each after those that it uses."""
    plan = Plan({"model": ["paper"]}, "")
    checks = (check for claim in known_claims() for check in checks_of(claim, plan))
    own = (check for check in checks if check.experiment and check.study.choice.name == name)
    return sorted(dict.fromkeys((at.experiment, at.domain) for at in own), key=lambda table: bool(table[0].uses))


def seconds_by_experiment(subject, tables):
    seconds, summaries = Counter(), {}
    with mock.patch.multiple(accuracy, LEAST_ACCURACY=0, clearly_positive=lambda draws: True):
        for experiment, domain in tables:
            began, earlier = time.perf_counter(), {used.name: summaries[used] for used in experiment.uses}
            _, summary = experiment(subject, domain.stimuli, Scale.PAPER, **read_extras(experiment, {}), **earlier)
            summaries[experiment] = Found.of(summary, experiment.name).summary
            seconds[experiment.name] += time.perf_counter() - began
    return seconds


def report(name, tokenizer, device, dtype):
    model = adopt(with_random_weights(name, dtype, device))
    weights = torch.cuda.memory_allocated(device)
    torch.cuda.reset_peak_memory_stats(device)
    seconds = seconds_by_experiment(Subject(lambda: model, tokenizer), tables_of(name))
    beside = torch.cuda.max_memory_allocated(device) - weights
    print(f"{name}: {seconds.total():.0f} s; {weights / 1e9:.1f} GB of weights, and at most {beside / 1e9:.1f} more")
    print("   ", ", ".join(f"{experiment} {spent:.1f}" for experiment, spent in seconds.most_common(14)), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES), help=", ".join(SHAPES))
    parser.add_argument("--tokenizer", default=DEFAULT_MODEL, help="one that fits every shape's vocabulary")
    parser.add_argument("--device", default="cuda")
    options = parser.parse_args()
    device, dtype = devices.choose(options.device, None)
    print(devices.describe(device), dtype, f"torch {torch.__version__}", sep=", ")
    for name in options.shapes:
        report(name, locate(options.tokenizer, TOKENIZER_FILES).load_tokenizer, device, dtype)
        gc.collect()


if __name__ == "__main__":
    main()
