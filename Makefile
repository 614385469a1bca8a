PYTHON ?= python3
BIN := .venv/bin

.PHONY: claims test lint docs install

claims: install
	$(BIN)/pytest -m claims $(ARGS)

test: install
	$(BIN)/pytest $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# The tables of claims and findings are generated; the text around them is kept.
docs: install
	{ sed '/^| id | section /,$$d' docs/claims.md; $(BIN)/opclaims list --markdown; } > docs/claims.tmp
	mv docs/claims.tmp docs/claims.md
	$(BIN)/python -m docs.make_findings

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
