pytest_plugins = ["pytest_opclaims"]
