# Each paper's claims on its own models. It needs a runner labelled "gpu" with 40 GB of GPU memory, and a secret
# HF_TOKEN whose account has accepted Gemma's licence. See docs/ci.md.
name: Claims on a GPU

on:
  workflow_dispatch:
  schedule:
    - cron: "0 3 * * 1"

permissions:
  contents: read

jobs:
  claims:
    runs-on: [self-hosted, gpu]
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - name: Keep the weights on the runner between jobs
        run: echo "HF_HOME=$RUNNER_TOOL_CACHE/huggingface" >> "$GITHUB_ENV"
      - run: make install
      - name: Stop if torch cannot use the GPU
        run: .venv/bin/opclaims check --device cuda --domain animals
      - name: The engine against its oracle
        run: .venv/bin/pytest -m gpu
      - id: claims
        env:
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
        run: .venv/bin/opclaims run --model paper --device cuda --gate drift --no-cache --junitxml=junit.xml
      - name: Report and job summary
        if: ${{ !cancelled() }}
        run: |
          .venv/bin/opclaims report results --out report.html
          .venv/bin/opclaims diff snapshots results --markdown >> "$GITHUB_STEP_SUMMARY" || true
          .venv/bin/opclaims report results --markdown >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: report
          path: |
            report.html
            junit.xml
            results/
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: candidate-baselines
          path: |
            results/*/*/**/*.json
            results/*/*/**/*.gz
