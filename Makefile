# Every target sets up what it needs, in .venv. Needs Python 3.11 or later; `test` also needs Node.js 20.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: spec test lint unit features test-convex mutants test-examples test-install bench soak

spec: .venv/installed
	$(BIN)/behave features/happy_path.feature

test: lint unit features test-convex

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# The store tests are left to test-convex, which runs them on both stores.
unit: .venv/installed-dev tests/report/node_modules tests/clients/node_modules
	$(BIN)/pytest -q --ignore=tests/stores --ignore=tests/convex

features: .venv/installed
	$(BIN)/turnspec check

test-convex: .venv/installed-dev
	$(BIN)/python -m tests.convex.run

mutants: .venv/installed-dev
	$(BIN)/python -m tests.mutants.run $(ONLY)

test-examples: .venv/installed-dev
	$(BIN)/python -m tests.targets.examples

test-install: .venv/installed-dev
	$(BIN)/python -m tests.install.run

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

soak: .venv/installed-dev
	$(BIN)/python -m benchmarks.soak $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	$(BIN)/python -m compileall -q support
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	$(BIN)/python -m compileall -q support
	touch $@ .venv/installed

tests/%/node_modules: tests/%/package.json
	cd $(@D) && npm install --no-package-lock --no-audit --no-fund
	touch $@
