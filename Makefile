# On first use, `run` sets up a virtual environment, and the other targets share a second one.
PYTHON ?= python3
# With no FILE, `run` opens the start screen, which leads to the lessons and the samples.
FILE ?=

.PHONY: run test test-install test-gpu lint

run: .venv/run/installed
	.venv/run/bin/gbetui $(if $(FILE),"$(FILE)")

test: .venv/dev/installed
	.venv/dev/bin/pytest -n auto $(ARGS)

test-install: .venv/dev/installed
	.venv/dev/bin/pytest tests/install/check_installs.py

test-gpu: .venv/dev/installed
	.venv/dev/bin/python -m tests.device $(ARGS)

lint: .venv/dev/installed
	.venv/dev/bin/ruff check .
	.venv/dev/bin/ruff format --check .
	.venv/dev/bin/mypy
	.venv/dev/bin/lint-imports

.venv/run/installed: PACKAGE = .
.venv/dev/installed: PACKAGE = .[dev]
.venv/%/installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --editable "$(PACKAGE)"
	touch $@
