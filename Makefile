PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint package

run: .venv/requirements.txt
	$(BIN)/python app.py

test: .venv/requirements-dev.txt .venv/browser
	node --test tests/web/page/workspace/*.test.js
	$(BIN)/python -m pytest

lint: .venv/requirements-dev.txt node_modules/.package-lock.json
	node_modules/.bin/biome ci --error-on-warnings
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

package: .venv/requirements-dev.txt
	$(BIN)/python -m scripts.check_package

# A copy of each requirements file records that it is installed.
.venv/requirements.txt: requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "BIND needs Python 3.11 or newer: make run PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m scripts.install_torch $(TORCH_INDEX)
	$(BIN)/python -m pip install --quiet -r $<
	cp $< $@

.venv/requirements-dev.txt: requirements-dev.txt .venv/requirements.txt
	$(BIN)/python -m pip install --quiet -r $<
	cp $< $@

# Only the linter for the page's scripts: the page itself needs no package and no build.
node_modules/.package-lock.json: package-lock.json
	@command -v npm >/dev/null || { echo "Linting the page needs Node.js 20 or newer, with npm."; exit 1; }
	npm ci --silent

# The tests use the Chromium on PATH, or else Playwright's own.
.venv/browser: .venv/requirements-dev.txt
	command -v chromium || $(BIN)/python -m playwright install chromium
	touch $@
