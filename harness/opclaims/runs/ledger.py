"""Gather a run's entries into results.json, and say whether the run did what it was asked."""

import json
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from opclaims.catalog import registry
from opclaims.errors import OpclaimsError
from opclaims.judging.claims import claims_in, declared_in
from opclaims.judging.findings import findings_in
from opclaims.records.files import STIMULI, heading, table_place, verdict_place
from opclaims.records.results_file import LISTS, RESULTS, Entry, Results
from opclaims.runs.changes import changes_of
from opclaims.runs.checks import why_not_published
from opclaims.runs.plan import Plan
from opclaims.writing import to_json, write_text

_SAVE_EVERY = 2.0  # seconds


class Ledger:
    def __init__(self, plan: Plan, selection: Mapping[str, str]) -> None:
        self._plan, self._saved_at = plan, 0.0
        self._judged: list[Entry] = []  # verdicts reached for a snapshot
        domains = [(paper, domain) for paper, own in plan.domains.items() for domain in own]
        slow = {name: what for paper in plan.domains for name, what in paper.slow.items() if name not in plan.markers}
        self.results: Results = {
            **heading(),
            "finished": False,
            "selected": {
                **selection,
                "options": json.loads(json.dumps(plan.options, default=str)),
                "domains": [domain.name for domain in plan.all_domains],
            },
            "models": [
                {
                    "model": study.choice.name,
                    "folder": study.choice.folder,
                    "paper_model": study.choice.stands_for,
                    "scale": str(study.scale),
                    "seed": study.seed,
                    "data": plan.readings(study),
                    "figures_not_tested": sorted(
                        {why_not_published(plan, paper, study, domain) or "" for paper, domain in domains} - {""}
                    ),
                }
                for study in plan.studies
            ],
            "left_out": [f"{what}: they are slow, and need -m {name}" for name, what in slow.items()],
            "changes": [],
            "shortfalls": [],
            "orphans": [],
            **{name: [] for name in LISTS},
        }

    def add(self, entries: Mapping[str, list[Any]]) -> None:
        for name, found in entries.items():
            kept = self._judged if name == "judged" else self.results[name]
            kept += [entry for entry in found if name not in ("errors", "left_out") or entry not in kept]
        if time.monotonic() - self._saved_at > _SAVE_EVERY:
            self.save()

    def close(self, finished: bool, narrowed: bool) -> bool:
        """Whether the run is sound, whatever its tests said. A `narrowed` run selected only some claims."""
        results = self.results
        if "paper" in self._plan.options.get("model", ()):
            # Selecting one paper's claims leaves another paper's models out of the run.
            seen = {entry["model"] for name in LISTS for entry in results[name]}
            results["models"] = [at for at in results["models"] if at["model"] in seen or not at["paper_model"]]
        # A table that two workers both served counts once: as measured, or as recorded, if either did that.
        served = {entry["file"]: entry for entry in sorted(results["experiments"], key=lambda at: not at["cached"])}
        results["experiments"] = [served[file] for file in sorted(served)]
        tested = sorted(results["snapshots"], key=lambda at: at["state"] == "recorded")
        results["snapshots"] = list({(entry["model"], entry["file"]): entry for entry in tested}.values())
        declared = (claim.id for paper in self._plan.domains for claim in declared_in(paper.claims))
        order = {id: place for place, id in enumerate(dict.fromkeys(declared))}  # workers end in any order
        for name in ("findings", "claims"):
            results[name].sort(key=lambda entry: order.get(entry["id"], len(order)))
        judged_on = {entry["domain"] for entry in results["claims"] + self._judged + results["experiments"]}
        unused = [at.name for at in self._plan.all_domains if not at.shipped and at.name not in judged_on]
        results["changes"] = list(filter(None, map(self._changes, results["models"])))
        results["shortfalls"] = [line for model in results["models"] for line in self._shortfalls(model)]
        if narrowed:
            results["left_out"] += [f"{name}, on which no selected claim runs" for name in unused]
        elif finished and not results["errors"]:
            results["shortfalls"] += [f"no claim runs on {name}" for name in unused]
        results["left_out"] += self._findings_left_out()
        results["finished"] = finished
        results["orphans"] = self._orphans() if finished and not (narrowed or self._plan.names_data) else []
        self.save()
        return not (results["shortfalls"] or results["errors"])

    def save(self) -> None:
        self._saved_at = time.monotonic()
        try:
            write_text(self._plan.folder / RESULTS, to_json(self.results))
        except OpclaimsError as error:
            self.add({"errors": [{"model": "results", "error": str(error)}]})

    def _changes(self, model: Entry) -> Entry | None:
        try:
            return changes_of(
                model, [at for at in self.results["snapshots"] if at["model"] == model["model"]], self._plan
            )
        except OpclaimsError as error:
            self.add({"errors": [{"model": model["model"], "error": str(error)}]})
            return None

    def _shortfalls(self, model: Entry) -> Iterator[str]:
        name, results = model["model"], self.results
        for found in (at for at in results["changes"] if at["model"] == name and self._plan.gate == "regressions"):
            if found["regressions"]:
                yield f"{name} has regressed"
            elif not found["verdicts_compared"]:
                yield f"no verdict of {name} was compared, since its baseline predates their rule; record it again"
        verdicts = [entry for entry in results["claims"] + self._judged if entry["verdict"] != "error"]
        own = [at for at in verdicts if at["model"] == name or model["paper_model"] in at["model"].split(" + ")]
        concluded = (at["model"] == name and at["outcome"] != "not shown" for at in results["findings"])
        if not (any(at["uses_weights"] and at["support"] is not None for at in own) or any(concluded)):
            yield f"{name} has no verdict that depends on its weights"
            return
        states = {entry["file"]: entry["state"] for entry in results["snapshots"] if entry["model"] == name}
        unselected = {entry["file"] for entry in own if entry["model"] == name} - states.keys()
        if self._plan.only_compares and (unselected or not states):
            yield f"the gate compares snapshots, and the selection leaves out those of verdicts on {name}"
        elif self._plan.baselines.other and not set(states.values()) - {"missing", "new"}:
            yield f"nothing of {name} was compared with {self._plan.baselines.other}"
        elif self._plan.only_compares and set(states.values()) == {"new"}:
            yield f"nothing of {name} was compared, since its baseline predates all that was selected"

    def _findings_left_out(self) -> list[str]:
        ids = [finding.id for paper in self._plan.domains for finding in findings_in(paper.claims)]
        left = [id for id in ids if all(entry["id"] != id for entry in self.results["findings"])]
        named = (
            "the findings, which -m findings judges on the shipped data"
            if left == ids
            else f"the findings {', '.join(left)}"
        )
        return [named] * bool(left)

    def _orphans(self) -> list[str]:
        """Snapshots beside those that a whole run compared, which no test reads. They are never deleted."""
        baselines, folders = self._plan.baselines, {at["model"]: at["folder"] for at in self.results["models"]}
        if baselines.other or self.results["errors"]:
            return []
        read = {Path(folders[entry["model"]], entry["file"]) for entry in self.results["snapshots"]}
        domains = {baselines.root.joinpath(*path.parts[:3]) for path in read}
        present = {path.relative_to(baselines.root) for folder in domains for path in folder.rglob("*.json")}
        rare = [claim for paper in registry.papers() for claim in claims_in(paper.claims) if claim.slow or claim.across]
        spared = {STIMULI, *(verdict_place("", claim).name for claim in rare)}
        spared |= {table_place("", each.name).name for claim in rare for each, _ in claim.tables}
        return sorted(str(path) for path in present - read if path.name not in spared)
