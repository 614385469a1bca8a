from functools import cache

from opclaims.catalog import registry
from opclaims.folders import SNAPSHOTS
from opclaims.papers.nli.paper import CROSSED
from opclaims.records.files import read_record
from opclaims.releases import predates
from opclaims.results.study import data_digest, read_extras
from opclaims.terms import Scale


def test_the_shipped_data_still_has_the_digests_that_its_snapshots_record():
    """Else every baseline, a user's included, would report other data. A new field in a schema can do that."""
    domains, experiments = {domain.folder: domain for domain in registry.shipped_domains()}, registry.experiments()
    tables = [path for path in SNAPSHOTS.glob("*/*/*/*.json") if path.stem in experiments]

    @cache
    def digest(scale, experiment, folder, prompt):
        domain = domains[folder].under(prompt, "") if prompt else domains[folder]
        return data_digest(domain.at_scale(Scale(scale)), read_extras(experiments[experiment], {}))

    assert tables
    for path in tables:
        record = read_record(path)
        since = "0.2.0" if CROSSED in experiments[path.stem].extras else domains[path.parent.name].since
        if not predates(record["release"], since):
            recorded = record["provenance"]
            assert recorded["data"] == digest(recorded["scale"], path.stem, path.parent.name, recorded.get("prompt")), (
                path
            )
