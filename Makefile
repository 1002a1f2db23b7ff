PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Each script in .ci/tools installs what one family of tests needs: `make tools-NAME` runs it.
TOOLS := $(addprefix tools-,$(notdir $(wildcard .ci/tools/*)))

# Hundreds of tests start Python, and each would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE
# The tests already fill every core, so idle threads must not spin.
test: export OPENBLAS_NUM_THREADS = 1
test: export OMP_WAIT_POLICY = passive

.PHONY: engine install test test-all lint tools $(TOOLS)

engine: install
	$(BIN)/build-engine recipes/yolov3.yaml

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/python -m pip install -q --no-compile -e '.[dev,cluster]'
	touch $@

test: $(VENV)/installed-dev
	$(BIN)/python -m pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

test-all: tools
	BUILD_ENGINE_TEST_ALL=1 $(MAKE) test

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

tools: $(TOOLS)

$(TOOLS): tools-%: $(VENV)/installed-dev
	.ci/tools/$* $(VENV)

tools-boards tools-plugins: tools-compilers
tools-runtime: tools-plugins
