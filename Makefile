PYTHON ?= python3
BIN := .venv/bin
OLDEST_TRITON := $(if $(filter Linux,$(shell uname)),.venv/triton-3.4)
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: demo test lint

demo: .venv/.base
	$(BIN)/wavesched compare examples/gemm.ll
	@scripts/install-tools.sh
	@if command -v llc-22 >/dev/null || [ -x .tools/bin/llc ]; then \
	    mkdir -p build && $(BIN)/wavesched optimize examples/gemm.ll -o build/gemm.s; fi

# Bytecode is compiled once, before the test workers start.
test: .venv/.test $(OLDEST_TRITON)
	@scripts/install-tools.sh all
	@$(BIN)/python -m compileall -q wavesched
	$(BIN)/pytest -q -n auto

lint: .venv/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/triton-3.4: | $(BIN)/python
	$(BIN)/python -m pip install -q --no-deps --target $@ 'triton==3.4.*'

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	@touch $@

.venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[$*]'
	@touch $@
