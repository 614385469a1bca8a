"""What a reader must know of a run beside its verdicts, for the terminal and the report alike."""

import shlex
from collections import Counter
from collections.abc import Iterable

from opclaims.catalog import registry
from opclaims.records.results_file import Entry, Results


def titles(results: Results) -> dict[str, str]:
    """Of the run's papers, by name. One that is not installed here goes by its name."""
    names = dict.fromkeys(entry["paper"] for entry in results["claims"] + results["findings"])
    known = {paper.name: paper.title for paper in registry.papers() if paper.name in names}
    return known | {name: name for name in names if name not in known}


def of_model(results: Results, name: str, model: Entry) -> list[Entry]:
    return [entry for entry in results[name] if entry["model"] == model["model"]]


def of_experiments(results: Results, model: Entry) -> list[str]:
    return list(dict.fromkeys(line for entry in of_model(results, "experiments", model) for line in entry["notes"]))


def tally(words: Iterable[str]) -> str:
    return ", ".join(f"{count} {word}" for word, count in Counter(words).most_common())


def setting(results: Results, model: Entry) -> str:
    """Its scale, device and executor."""
    experiments = of_model(results, "experiments", model)
    devices = {entry["device"] for entry in experiments if entry["device"]}
    executors = {entry["executor"] for entry in experiments if entry["executor"]}
    seed = [f"seed {model['seed']}"] * bool(model["seed"])
    return ", ".join([f"{model['scale']} scale", *seed, *sorted(devices), *(f"executor {at}" for at in executors)])


def against_the_paper(results: Results, model: Entry) -> list[str]:
    if not model["paper_model"]:
        return ["not one of the papers' models, so this says nothing against their own results"]
    lines = [f"published figures not tested where {reason}" for reason in model["figures_not_tested"]]
    if figures := of_model(results, "figures", model):
        lines.append(f"published figures: {sum(entry['reproduced'] for entry in figures)} of {len(figures)} reproduced")
    return lines


def against_the_baseline(results: Results, model: Entry) -> list[str]:
    if not (snapshots := of_model(results, "snapshots", model)):
        return []
    other = results["selected"]["options"].get("baseline")
    lines = [f"snapshots{f' of {other}' if other else ''}: {tally(entry['state'] for entry in snapshots)}"]
    lines += sorted({entry["message"] for entry in snapshots if entry["state"] == "missing"})
    if any(entry["state"] == "new" or entry.get("redefined") for entry in snapshots):
        lines.append("the baseline is from an earlier release; what is new or redefined is not drift")
    if changes := of_model(results, "changes", model):
        return lines + [line for entry in changes for line in entry["lines"]]
    causes = dict.fromkeys(cause for entry in snapshots for cause in entry.get("changed", ()))
    return ["; ".join([lines[0], *[f"changed since the baseline: {'; '.join(causes)}"] * bool(causes)]), *lines[1:]]


def troubles(results: Results) -> list[str]:
    """Why the run fails, or cannot be relied on."""
    lines = [] if results["finished"] else ["The run did not finish, so findings and tests are missing."]
    lines += [f"error: {entry['model']}: {entry['error']}" for entry in results["errors"]]
    return lines + [f"{shortfall}, so the run fails" for shortfall in results["shortfalls"]]


def command(results: Results) -> str:
    """One that asks for the same run."""
    selected, words = results["selected"], ["pytest", "-m", results["selected"]["markers"] or "claims"]
    words += ["-k", selected["keywords"]] if selected["keywords"] else []
    for name, given in selected["options"].items():
        values = given if isinstance(given, list) else [given]
        words += [f"--{name}" if value is True else f"--{name}={value}" for value in values]
    return shlex.join(words)
