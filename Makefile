PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint package

run: .venv/requirements.txt
	$(BIN)/python app.py

test: .venv/requirements-dev.txt .venv/browser
	$(BIN)/python -m pytest

lint: .venv/requirements-dev.txt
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

# The tests use the Chromium on PATH, or else Playwright's own.
.venv/browser: .venv/requirements-dev.txt
	command -v chromium || $(BIN)/python -m playwright install chromium
	touch $@
