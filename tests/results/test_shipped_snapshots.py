from functools import cache

from opclaims.experiments.catalog import EXPERIMENTS
from opclaims.results.models import DEFAULT_MODEL
from opclaims.results.records import read_record
from opclaims.results.study import Settings, Study
from opclaims.shipped import SNAPSHOTS
from opclaims.stimuli.domains import grid_domains, nli_domain


def test_the_shipped_data_still_has_the_digests_that_its_snapshots_record():
    """Else every recorded refutation, a user's included, would count as new. A new field in a schema can do that."""
    domains = {domain.folder: domain for domain in [*grid_domains([]), nli_domain()]}
    tables = [path for path in SNAPSHOTS.glob("*/*/*/*.json") if path.stem in EXPERIMENTS]

    @cache
    def digest(scale, experiment, folder):
        return Study(DEFAULT_MODEL, Settings(scale=scale)).data_digest(experiment, domains[folder])

    assert tables
    for path in tables:
        recorded = read_record(path)["provenance"]
        assert recorded["data"] == digest(recorded["scale"], path.stem, path.parent.name), path
