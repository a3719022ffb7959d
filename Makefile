PYTHON ?= python3
BIN := .venv/bin
OLDEST_TRITON := $(if $(filter Linux,$(shell uname)),.venv/triton-3.4)
export PATH := $(CURDIR)/.tools/bin:$(PATH)
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo demo-compiles demo-optimize demo-build llvm test lint

# The two installs run side by side, and a small effort keeps the searches short.
demo: export PATH := $(CURDIR)/$(BIN):$(PATH)
demo:
	@$(MAKE) -s -j2 .venv/.base llvm
	@printf '\n== Where the clocks go\n'
	wavesched analyze examples/gemm_pipelined.ll
	@clang=$$(command -v clang-22 || ls "$$PWD/.tools/bin/clang" 2>/dev/null) || { \
	    echo "The rest of the demo needs LLVM 22 and its clang."; exit 0; }; \
	$(MAKE) --no-print-directory demo-compiles CLANG=$$clang

# The build runs beside the search, and its output is shown after it.
demo-compiles:
	@printf '\n== A faster kernel, verified\n'; mkdir -p build
	@$(MAKE) demo-build >build/make.log 2>&1 & \
	$(MAKE) demo-optimize || exit; \
	printf '\n== One line in a build\n'; \
	wait $$!; status=$$?; cat build/make.log; exit $$status

demo-optimize:
	wavesched optimize examples/gemm_pipelined.ll -o build/gemm.s --effort 0.1

demo-build:
	make -sB -C examples attention.hsaco HIPCXX="wavesched cc --verbose --effort 0.1 $(CLANG)"

llvm:
	@scripts/install-tools.sh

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

# The demo imports a small part of these libraries, so bytecode is left to the first import.
.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q --no-compile -e .
	@touch $@

.venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[$*]'
	@touch $@
