# Every target sets up what it needs, in .venv. Needs Python 3.11 or later; `test` also needs Node.js 20.
PYTHON ?= python3
BIN := .venv/bin

# These test the commands from outside, which takes a process or more for each.
COMMAND_TESTS := $(addprefix tests/,cli explorer report runner targets)
STORING_CHAPTERS := happy_path storage conversations second_thoughts privacy approval attachments crashes

.PHONY: spec test test-all busy-checks waiting-checks lint unit test-commands features test-convex mutants test-stranger test-examples field test-install test-real-model bench soak

spec: .venv/installed
	$(BIN)/behave features/happy_path.feature

# The check for every change.
test: lint unit features

# The rest, in two lanes: one keeps the cores busy while the other waits for installs and for other people's servers.
test-all: .venv/installed-dev
	$(MAKE) --jobs=2 --keep-going --output-sync=recurse busy-checks waiting-checks

busy-checks:
	$(MAKE) --jobs=1 test-commands mutants test-stranger

waiting-checks:
	$(MAKE) --jobs=1 test-install test-examples test-convex ONLY="$(STORING_CHAPTERS)"
	$(MAKE) --jobs=1 bench ARGS=--quick
	$(MAKE) --jobs=1 soak ARGS="--turns 200"

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# The store tests are left to test-convex, which runs them on both stores.
unit: .venv/installed-dev tests/clients/node_modules
	$(BIN)/pytest -q -n 3 --dist loadfile $(addprefix --ignore=,tests/stores tests/convex $(COMMAND_TESTS))

test-commands: .venv/installed-dev tests/report/node_modules
	$(BIN)/pytest -q -n 3 --dist loadfile $(COMMAND_TESTS)

features: .venv/installed
	$(BIN)/turnspec check

test-convex: .venv/installed-dev
	$(BIN)/python -m tests.convex.run $(ONLY)

mutants: .venv/installed-dev
	$(BIN)/python -m tests.mutants.run $(ONLY)

test-stranger: .venv/installed-dev
	$(BIN)/python -m tests.stranger.run $(ONLY)

test-examples: .venv/installed-dev
	$(BIN)/python -m tests.field.run --ci
	$(BIN)/turnspec check examples/support-agent/features --config examples/support-agent --report reports/support-agent
	$(BIN)/python -m tests.targets.served

# Not part of CI: it installs and runs every example, and writes docs/field.md.
field: .venv/installed-dev
	$(BIN)/python -m tests.field.run $(ONLY) $(ARGS)

test-install: .venv/installed-dev
	$(BIN)/python -m tests.install.run

# Not part of CI: it fetches llama.cpp and a small model, 1.5 GB in all, into the user's cache folder.
test-real-model: .venv/installed-dev
	$(BIN)/pip install --quiet --disable-pip-version-check --requirement tests/real_model/requirements.txt
	$(BIN)/python -m tests.real_model.llama
	$(BIN)/pytest -q tests/real_model/conversation.py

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
