PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint docs install

run: install  ## the default search; flags go in ARGS
	$(BIN)/python tune_jobs/esn_grid.py $(ARGS)

test: install  ## compiled first, since the tests start hundreds of processes
	$(BIN)/python -m compileall -q analysis data_prep models papertune search_spaces tests tune_jobs
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install  ## the manual as a site, in build/site; a warning is an error
	$(BIN)/mkdocs build

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev,docs,encoders]'
	touch $@
