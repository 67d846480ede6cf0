PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/python -m pytest --numprocesses 2 --dist worksteal
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: run test quick lint docs install compiled

run: .venv/installed-base  ## the default search, which needs no torch; flags go in ARGS
	$(BIN)/python tune_jobs/esn_grid.py $(ARGS)

test: compiled
	$(PYTEST) $(ARGS)

quick: compiled  ## for use while editing: all but the slow tests, and no Ray
	$(PYTEST) -m "not slow" $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install  ## the manual as a site, in build/site; a warning is an error
	$(BIN)/mkdocs build

install: .venv/installed

compiled: install  # the tests start hundreds of processes
	$(BIN)/python -m compileall -q analysis data_prep models papertune search_spaces tests tune_jobs

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed-base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev,docs,encoders]'
	touch $@ .venv/installed-base
