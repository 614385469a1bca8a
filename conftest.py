import pytest

pytest_plugins = ["pytest_opclaims"]


@pytest.hookimpl(tryfirst=True)
def pytest_ignore_collect(collection_path, config):
    """A run of the claims does not import the project's own tests, which load torch."""
    from pytest_opclaims.state import claims_selected

    return (collection_path.is_relative_to(config.rootpath / "tests") and claims_selected(config)) or None
