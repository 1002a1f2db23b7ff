PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: engine install test lint

engine: install
	$(BIN)/build-engine recipes/yolov3.yaml

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/python -m pip install -q -e '.[dev,cluster]'
	touch $@

# Each script installs what one family of tests needs, and returns at once when that is there.
test: $(VENV)/installed-dev
	for script in plugin-toolchain frameworks boards reports; do .ci/$$script $(VENV) || exit; done
	$(BIN)/python -m compileall -q convert # hundreds of tests start the command, also where Python keeps no bytecode
	$(BIN)/python -m pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
