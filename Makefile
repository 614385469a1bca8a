PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/pip install

.PHONY: claims test gpu lint docs install

claims: install
	$(BIN)/pytest -m claims $(ARGS)

test: install
	$(BIN)/pytest $(ARGS)

# On a machine with a GPU: the engine against plain hooks there, and then the benchmark.
gpu: install
	$(BIN)/pytest -m gpu
	$(BIN)/python benchmarks/side_by_side.py --device cuda --shape Qwen/Qwen3-1.7B $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -n 2
	$(BIN)/lint-imports --no-cache

# The tables of claims and findings are generated; the text around them is kept.
docs: install
	{ sed '/^| id | section /,$$d' docs/claims.md; $(BIN)/opclaims list --markdown; } > docs/claims.tmp
	mv docs/claims.tmp docs/claims.md
	$(BIN)/python -m docs.make_findings

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
