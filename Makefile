PYTHON ?= python3
BIN := .venv/bin

# Nothing started from here may look for a real AWS account.
export AWS_ACCESS_KEY_ID := test
export AWS_SECRET_ACCESS_KEY := test
export AWS_DEFAULT_REGION := us-east-1
export AWS_ENDPOINT_URL := http://127.0.0.1:9
export AWS_ENDPOINT_URL_S3 := http://127.0.0.1:9
export AWS_EC2_METADATA_DISABLED := true
export CDK_DISABLE_CLI_TELEMETRY := true
export CDK_DISABLE_VERSION_CHECK := true
export PATH := $(CURDIR)/$(BIN):$(PATH)

SLOW := deployed dashboard dev faults install

.PHONY: install demo test $(SLOW:%=test-%) soak mutants bench lint

install: .venv/.installed

.venv/.installed: pyproject.toml uv.lock
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet uv; }
	$(BIN)/uv sync --quiet --frozen --all-extras --inexact --compile-bytecode
	touch $@

demo: install
	$(BIN)/python -m tickgate_local.demo

test: install
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile $(SLOW:%=--ignore tests/%)

$(SLOW:%=test-%): test-%: install
	$(BIN)/pytest -q tests/$*

SEEDS ?= 0-1999

soak: install
	$(BIN)/python -m tests.simulation.soak $(SEEDS)

mutants: install
	$(BIN)/python -m tests.mutants

bench: install
	$(BIN)/python -m benchmarks.peers
	$(BIN)/python -m benchmarks.cost
	$(BIN)/python -m benchmarks.interfaces
	$(BIN)/python -m benchmarks.shares
	$(BIN)/python -m benchmarks.recovery
	$(BIN)/python -m tests.midnight

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
