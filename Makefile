PYTHON ?= python3
BIN := .venv/bin
TESTS ?= tests

.PHONY: run test lint generated benchmark

run: .venv/.run
	$(BIN)/twistd -n bantou

test: .venv/.dev
	$(BIN)/trial -j2 $(TESTS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

generated: .venv/.dev
	$(BIN)/python -m tools.generate

benchmark: .venv/.dev
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: setup.cfg | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: setup.cfg | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/.run
