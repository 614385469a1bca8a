"""What the paper's claims share."""

from typing import Any

from opclaims.judging.criteria import require, require_data
from opclaims.judging.selection import NLI
from opclaims.judging.tracing import called
from opclaims.papers.nli.terms import LEAST_ACCURACY
from opclaims.terms import COMPONENTS

SIX_OPERATIONS = NLI.having("six operations")
UPPER_NETWORK = 0.59  # the least depth that the paper calls so


def require_nli_competence(*summaries: Any) -> None:
    """The summaries of steering experiments are empty on a model that cannot do the task."""
    for summary in summaries:
        if not summary.can_do_task:
            require(summary.balanced_accuracy >= LEAST_ACCURACY, "the model has under 50% balanced NLI accuracy")
            weakest = min(summary.recall, key=lambda label: summary.recall[label])
            require(False, f"the model is not clearly above chance where the NLI label is {weakest}")


def require_answers(answered: Any) -> None:
    require_nli_competence(answered)
    require_data(answered.operations > 1, "fewer than two operations have enough pairs that are answered rightly")


def within_label(decoded: Any) -> list[float]:
    """For each of the two labels, the accuracy among its operations, averaged over the components."""
    labels = ("contradiction", "neutral")
    names = [f"within_{label}_accuracy" for label in labels]
    require_data(all(name in decoded.residual for name in names), "a label has fewer than two operations")
    means = (sum(decoded[component][name] for component in COMPONENTS) / len(COMPONENTS) for name in names)
    return [called(f"accuracy among operations that give {at}", own) for at, own in zip(labels, means, strict=True)]
