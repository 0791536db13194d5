# The first of these that is new enough makes .venv.
PYTHON ?= python3 python3.14 python3.13 python3.12 python3.11 python3.15
FITS := -c 'import sys; sys.exit(sys.version_info < (3, 11))'
BIN := .venv/bin
TESTS ?= tests
JOBS ?= 4
SEED ?= 1
KILLS ?= 1000
STEPS ?= 1200
FROM_NPM := $(if $(shell command -v npm),.venv/github/openapi.json .venv/clis/.installed)

.PHONY: crash-test run test test-all lint generated benchmark

run: .venv/.run
	$(BIN)/twistd -n bantou

# A CLI that lives for seconds gains nothing from optimising its code or giving memory back.
test: export BUN_JSC_useDFGJIT := 0
test: export MIMALLOC_PURGE_DELAY := -1
test: .venv/.dev $(FROM_NPM)
	$(if $(FROM_NPM),,@echo "npm is not installed: the tests of OpenCode, Gemini CLI and GitHub need it." >&2)
	$(BIN)/python -m compileall -q bantou_tx tests
	$(BIN)/trial -j$(JOBS) $(TESTS)

test-all:
	LONG=1 $(MAKE) test

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

generated: .venv/.dev
	$(BIN)/python -m tools.generate

benchmark: .venv/.dev .venv/clis/.installed
	$(BIN)/python -m benchmarks $(ARGS)

crash-test: .venv/.dev
	$(BIN)/python -m crashtest --seed $(SEED) --kills $(KILLS)
	$(BIN)/python -m crashtest.work --seed $(SEED) --steps $(STEPS)

# A .venv that is too old or half made is made again.
.venv/.python:
	@if [ -x $(BIN)/pip ] && $(BIN)/python $(FITS) 2>/dev/null; then touch $@; exit; fi; \
	for python in $(PYTHON); do \
	  $$python $(FITS) 2>/dev/null || continue; \
	  echo "$$python -m venv --clear .venv"; \
	  $$python -m venv --clear .venv && touch $@ && exit; \
	  rm -rf .venv; \
	done; \
	echo "bantou needs Python 3.11 or later, with venv, and found none among: $(PYTHON)." >&2; \
	echo "Install one, or name it: make PYTHON=/path/to/python" >&2; \
	exit 1

.venv/.run: setup.cfg | .venv/.python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: setup.cfg | .venv/.python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/.run

# GitHub's descriptions of its APIs, which the tests hold their stand-in for GitHub to.
.venv/github/openapi.json: tests/support/forges/openapi.py | .venv/.dev
	npm install --silent --ignore-scripts --prefix $(@D) @octokit/graphql-schema@16.0.0
	cd $(@D) && npm pack --silent @octokit/openapi@24.0.0
	tar -xzOf $(@D)/octokit-openapi-*.tgz package/generated/api.github.com.json \
	  | $(BIN)/python -m tests.support.forges.openapi
	rm $(@D)/octokit-openapi-*.tgz

# The agents that the tests drive over ACP.
.venv/clis/.installed: Makefile | .venv/.python
	@command -v npm >/dev/null || { echo "npm is not installed, and OpenCode and Gemini CLI come from it." >&2; exit 1; }
	npm install --silent --prefix $(@D) opencode-ai@1.19.5 @google/gemini-cli@0.72.0
	touch $@
