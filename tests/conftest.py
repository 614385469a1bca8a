import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """Finds other people's files, which are kept beside the checkout and are not part of it."""

    def find(relative):
        path = Path(__file__).parents[2] / "shared" / relative
        if not path.exists():
            pytest.skip(f"../shared/{relative} is absent")
        return path

    return find


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPCLAIMS_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def saved_model(tmp_path_factory):
    import tiny

    return tiny.save_opinionated(tmp_path_factory.mktemp("models") / "tiny")


@pytest.fixture
def here(tmp_path, saved_model):
    """A user's folder, with a tiny model in `model`."""
    shutil.copytree(saved_model, tmp_path / "model")
    return tmp_path
