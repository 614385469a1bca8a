name: Tests and claims on a CPU

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
          cache: pip
      - uses: actions/cache@v5
        with:
          path: ~/.cache/huggingface
          key: default-model
      - run: bash .ci/run
      - run: make claims ARGS="-q --gate drift -n 2"
