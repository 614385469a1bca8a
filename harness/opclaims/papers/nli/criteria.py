"""What the paper's claims share."""

from typing import Any

from opclaims.judging.criteria import Inconclusive, require
from opclaims.judging.selection import NLI

SIX_OPERATIONS = NLI.having("six operations")


def require_nli_competence(*summaries: Any) -> None:
    """For the summaries of steering experiments, which are empty on a model that cannot do the task."""
    for summary in summaries:
        if not summary.can_do_task:
            low = summary.balanced_accuracy < 0.5
            require(not summary.labels_never_predicted or low, "the model never predicts one of the NLI labels")
            raise Inconclusive("the model's balanced NLI accuracy is under 50%")
