PYTHON ?= python3
BIN := .venv/bin
TESTS ?= tests
SEED ?= 1
KILLS ?= 1000
STEPS ?= 1200

.PHONY: crash-test run test lint generated benchmark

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

crash-test: .venv/.dev
	$(BIN)/python -m crashtest --seed $(SEED) --kills $(KILLS)
	$(BIN)/python -m crashtest.work --seed $(SEED) --steps $(STEPS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: setup.cfg | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: setup.cfg | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/.run
