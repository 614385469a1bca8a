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
      UV_TORCH_BACKEND: cpu
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - uses: actions/cache@v5
        with:
          path: ~/.cache/huggingface
          key: default-model
      - run: bash .ci/run
      - run: make test ARGS="-q -m long"
      - run: make claims ARGS="-q --gate drift -n 2"
