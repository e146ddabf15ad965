PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
ON_BOTH_STORES := $(patsubst %,tests/test_%.py,store_contract api chat collections enrichment history ingest jobs search traces) \
	tests/sources/test_sync.py tests/sources/test_readers.py

.PHONY: demo install test test-ui test-sources test-gateway test-team lint eval bench test-install

demo: $(VENV)/installed  ## Set up, then answer a question about the sample company
	@$(BIN)/citewell demo
	@echo "To put citewell on your PATH: source $(BIN)/activate" >&2

install: $(VENV)/installed

test: $(VENV)/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --ignore tests/browser --ignore tests/sources --ignore tests/gateway --ignore tests/team

test-ui: $(VENV)/installed-dev  ## Drive the chat in Chromium, which must be on the PATH or named in CHROMIUM
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile tests/browser

test-sources: $(VENV)/installed-dev  ## Connectors and live servers, against fake services on loopback
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile tests/sources

test-gateway: $(VENV)/installed-dev build/node/installed build/adapters/installed  ## With a real OAuth server and others' clients
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile tests/gateway

test-team: $(VENV)/installed-dev build/node/installed build/team/installed  ## With PostgreSQL, an ArcadeDB server and a kube-apiserver
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile tests/team
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --store postgres $(ON_BOTH_STORES)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

eval: $(VENV)/installed  ## Hold the default agents to the sample cases tagged ci, in a scratch home
	rm -f build/eval.jsonl
	home=$$(mktemp -d) && trap 'rm -rf "$$home"' EXIT && \
	$(BIN)/citewell eval --sample --tag ci --home "$$home" --out build/eval.jsonl --html build/eval.html \
		--fail-under passed=0.9,groundedness=1,coverage=0.85,declined=1,tool_choice=1,ndcg_at_10=0.9 \
		--fail-over leaks=0,words=120

bench: $(VENV)/installed-bench  ## Beside a stock pipeline, on SciFact in the folder that BEIR names
	@test -n "$(BEIR)" || { echo "Name a folder that holds SciFact: make bench BEIR=FOLDER" >&2; exit 2; }
	$(BIN)/python -m benchmarks.speed "$(BEIR)"

test-install: $(VENV)/installed-dev  ## Install from a wheel and from git, away from the checkout, and run the demo
	PYTHON=$(PYTHON) bash .ci/check-install

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Citewell needs Python 3.11 or newer. Run make with PYTHON=python3.11.")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into $(VENV); the first time takes a few minutes." >&2
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@

$(VENV)/installed-bench: $(VENV)/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[bench]'
	@touch $@

build/adapters/installed: tests/gateway/adapters-requirements.txt
	$(PYTHON) -m venv --clear build/adapters
	build/adapters/bin/pip install --quiet --requirement $<
	@touch $@

build/node/installed: .ci/install-node tests/gateway/node/package.json tests/gateway/node/package-lock.json
	bash .ci/install-node
	@touch $@

build/team/installed: .ci/install-team
	bash .ci/install-team
	@touch $@
