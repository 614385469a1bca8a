"""Get a run's tables, and file each in its results folder."""

from pathlib import Path

from opclaims.catalog.experiments import Experiment
from opclaims.errors import OpclaimsError
from opclaims.records.baselines import dtype_and_scale
from opclaims.records.files import Record, stimuli_record, table_record
from opclaims.records.results_file import Entry
from opclaims.releases import latest
from opclaims.results.study import Study
from opclaims.results.tables import Table
from opclaims.runs.plan import Plan
from opclaims.stimuli.domains import Domain
from opclaims.writing import replacing


class Filing:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._tables: dict[tuple[Study, str, str], Table | OpclaimsError] = {}
        self._stimuli: dict[tuple[Study, str], Record] = {}
        self._unreported: list[Entry] = []

    def table(self, study: Study, experiment: Experiment, domain: Domain) -> Table:
        """An error is remembered too, so that what cannot be measured is tried once."""
        if (key := (study, experiment.name, domain.folder)) not in self._tables:
            try:
                self._tables[key] = self._filed(study, experiment, domain)
            except OpclaimsError as error:
                self._tables[key] = type(error)(str(error))  # its traceback would keep the weights in memory
        if isinstance(found := self._tables[key], OpclaimsError):
            raise type(found)(str(found))
        for companion in experiment.alongside:
            self.table(study, companion, domain)
        return found

    def file(self, study: Study, record: Record) -> Path:
        path = self._plan.folder / study.choice.folder / dtype_and_scale(study) / record.place
        record.write(path)
        return path

    def stimuli(self, study: Study, folder: str) -> Record:
        """Those of a table that has been filed."""
        return self._stimuli[study, folder]

    def newly_filed(self) -> list[Entry]:
        entries, self._unreported = self._unreported, []
        return entries

    def _filed(self, study: Study, experiment: Experiment, domain: Domain) -> Table:
        table, folder = self._plan.table(study, experiment, domain), self._plan.folder_of(domain, [experiment])
        asked, notes = study.prompted(domain).at_scale(study.scale), experiment.notes(domain.name, table.summary)
        if (study, folder) not in self._stimuli:
            self._stimuli[study, folder] = stimuli_record(folder, table, asked.stimuli, study.subject.tokenizer)
            self.file(study, self._stimuli[study, folder])
        notes = [f"{domain.name}: the {asked.prompt} prompt, {asked.why_prompt}"] * bool(asked.prompt) + notes
        path = self.file(study, table_record(folder, table, latest(experiment.since, domain.since)))
        with replacing(path.with_suffix(".parquet")) as draft:
            draft.write_bytes(table.parquet)
        evidence = experiment.evidence(table.summary)
        self._unreported.append(
            {
                "model": study.choice.name,
                "domain": domain.name,
                "experiment": experiment.name,
                "file": path.relative_to(self._plan.folder).as_posix(),
                "cached": table.cached,
                "device": f"{table.provenance['dtype']} on {table.provenance['device']}",
                "executor": study.source.executor,
                "revision": study.source.revision,
                "items": (evidence and evidence.words) or asked.stimuli.outline(),
                "notes": notes,
            }
        )
        return table
