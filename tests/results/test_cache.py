import errno
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest

from opclaims.catalog.subject import Subject
from opclaims.errors import OpclaimsError
from opclaims.folders import DATA
from opclaims.results import provenance
from opclaims.results.activations import disk_store
from opclaims.results.cache import Cache
from opclaims.results.study import Study
from opclaims.stimuli.domains import grid_domain


def making(text):
    return lambda: lambda path: path.write_text(text)


def test_an_entry_is_made_once_and_a_damaged_one_again(tmp_path):
    path = Cache(tmp_path).fetch("key", making("first"))
    assert Cache(tmp_path).fetch("key", making("second")).read_text() == "first"
    path.write_text("firs")
    assert Cache(tmp_path).fetch("key", making("third")).read_text() == "third"


def test_without_the_cache_each_run_makes_an_entry_once(tmp_path):
    Cache(tmp_path).fetch("key", making("old"))
    assert Cache(tmp_path, "run").fetch("key", making("new")).read_text() == "new"
    assert Cache(tmp_path, "run").fetch("key", making("newer")).read_text() == "new"


def test_a_worker_makes_the_parts_that_no_other_is_making_before_it_waits(tmp_path):
    started, may_end, made = threading.Event(), threading.Event(), []

    def part(name, worker):
        def compute():
            made.append((name, worker))
            started.set()
            assert may_end.wait(20) if worker == "slow" else not may_end.set()
            return {"name": np.array([name])}

        return name, compute

    def worker(which, names):
        subject = Subject(None, None, disk_store(Cache(tmp_path), dict))
        return [read("name").item() for read in subject.arrays_of([part(name, which) for name in names])]

    with ThreadPoolExecutor() as pool, mock.patch("opclaims.results.activations.code_digest", lambda compute: ""):
        slow = pool.submit(worker, "slow", [1])
        started.wait(20)
        assert (worker("quick", [1, 2]), slow.result()) == ([1, 2], [1])
    assert made == [(1, "slow"), (2, "quick")]


def test_a_full_disk_is_an_error_that_leaves_the_old_entry_whole(tmp_path):
    def overflow(path):
        path.write_text("par")
        raise OSError(errno.ENOSPC, "No space left on device")

    Cache(tmp_path).fetch("key", making("old"))
    with pytest.raises(OpclaimsError, match="No space left"):
        Cache(tmp_path, "run").fetch("key", lambda: overflow)
    assert Cache(tmp_path).fetch("key", making("new")).read_text() == "old"
    assert not list(tmp_path.glob("*.draft"))


@pytest.mark.parametrize(
    ("edited", "remeasures"),
    [
        ("engine/attention.py", True),
        ("analysis/bootstrap.py", True),
        ("papers/operators/bands.py", True),
        ("stimuli/tokens.py", True),
        ("papers/operators/paradigm.py", True),
        ("papers/operators/audit.py", False),
        ("papers/nli/steering.py", False),
        ("report/page.py", False),
        ("papers/operators/criteria.py", False),
    ],
)
def test_the_key_follows_the_code_that_an_experiment_runs(tmp_path, monkeypatch, edited, remeasures):
    monkeypatch.setattr(provenance, "PACKAGE", shutil.copytree(provenance.PACKAGE, tmp_path / "opclaims"))
    before = provenance.source_digest(["opclaims.papers.operators.swap"])
    with (provenance.PACKAGE / edited).open("a") as file:
        file.write("\nCHANGED = 1\n")
    assert (provenance.source_digest(["opclaims.papers.operators.swap"]) != before) == remeasures


def test_a_cached_table_loads_no_weights_and_other_settings_miss(here, monkeypatch):
    monkeypatch.setenv("OPCLAIMS_CACHE", str(here / "cache"))
    studies = [Study(here / "model", dtype=dtype) for dtype in (None, None, "bfloat16")]
    first, again, other = (study.table("heldout", grid_domain("animals")) for study in studies)
    assert (first.cached, again.cached, other.cached) == (False, True, False)
    assert again.summary == first.summary != other.summary
    assert ["model" in vars(study.subject) for study in studies] == [True, False, True]


def test_a_copy_of_a_grid_shares_its_measurement_and_not_its_place(here):
    copy = grid_domain(shutil.copy(DATA / "grids" / "logic.toml", here))
    shipped, copied = (Study(here / "model").table("heldout", domain) for domain in ("logic", copy))
    assert copy.folder != "logic"
    assert (copied.summary, copied.cached) == (shipped.summary, True)
