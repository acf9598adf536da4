PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
INSTALL := -m pip install --quiet --constraint $(CURDIR)/constraints.txt
BASELINE := evals/baselines/contract_review

.PHONY: run test lint gate baseline package bench

# Contract review on the embedded model. Add flags with ARGS="--limit 0".
run: $(VENV)/.installed
	$(BIN)/python -m arena.run scenarios/contract_review.yaml $(ARGS)

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Replay the recording of the default scenario. This fails when a prompt, a protocol or a score changes.
gate: $(VENV)/.installed
	$(BIN)/arena run scenarios/contract_review.yaml --replay $(BASELINE) --out results/contract_review/replay
	$(BIN)/arena gate results/contract_review/replay --baseline $(BASELINE)

# Record it again on the embedded model, buying only the calls that changed.
baseline: $(VENV)/.installed
	$(BIN)/arena run scenarios/contract_review.yaml --reuse $(BASELINE) --out results/contract_review/recording
	$(BIN)/arena baseline results/contract_review/recording $(BASELINE)

# Build the wheel from the sdist, and run it from an empty directory.
package: $(VENV)/.installed-dev
	rm -rf dist
	$(BIN)/python -m build --outdir dist . >/dev/null
	$(BIN)/python $(INSTALL) --no-deps --target dist/installed dist/*.whl
	mkdir dist/empty
	cd dist/empty && PYTHONPATH=../installed $(BIN)/python -m arena.run scenarios/contract_review.yaml --model mock

# About half an hour. The first run installs the peers, each in an environment of its own.
bench: $(VENV)/.installed-dev
	for name in overhead scaling commands tokens engine race coverage; do $(BIN)/python evals/benchmarks/$$name.py || exit; done
	$(BIN)/python -m evals.benchmarks.soak

$(VENV)/bin/python:
	@$(PYTHON) -c 'import sys; sys.exit("arena needs Python 3.11 or later: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(VENV)/bin/python
	$(BIN)/python $(INSTALL) --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(VENV)/bin/python
	$(BIN)/python $(INSTALL) --editable '.[dev,ray]'
	touch $@ $(VENV)/.installed
