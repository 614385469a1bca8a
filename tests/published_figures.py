"""The papers' figures, nested as our summaries are."""

from opclaims.records.published import figures


def published_summary(model, experiment, domain):
    nested = {}
    for figure in figures(model, experiment, domain):
        *parents, name = figure.path.split(".")
        level = nested
        for parent in parents:
            level = level.setdefault(parent, {})
        level[name] = figure.value
    return nested
