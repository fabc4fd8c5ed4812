PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: run test test-slow lint install

run: $(INSTALLED)
	$(BIN)/polymath app --open

test: MARKS := not slow
test-slow: MARKS := slow
test test-slow: $(INSTALLED)
	$(BIN)/python -m compileall -q polymath  # or each process that a test starts may compile it anew
	$(BIN)/python -m pytest -m '$(MARKS)' --numprocesses 2 --dist loadgroup --no-loadscope-reorder

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(INSTALLED)

TORCH := $(shell grep '^torch==' requirements.txt)
# Linux's usual build brings gigabytes of CUDA. With no GPU, look for the CPU build in pip's own
# index and then, through uv, in PyTorch's. Where neither has it, the usual build still works.
ifeq ($(shell uname -s)$(shell command -v nvidia-smi),Linux)
CPU_TORCH := $(BIN)/pip install --quiet --no-deps '$(TORCH)+cpu' 2>/dev/null \
	|| { $(BIN)/pip install --quiet uv && $(BIN)/uv pip install --quiet --python $(BIN)/python \
		--no-deps --torch-backend cpu '$(TORCH)'; } \
	|| echo "No CPU build of PyTorch was found, so the usual one is installed."
endif

# PyTorch goes in first and alone, so that no other package chooses its build.
$(INSTALLED): pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"Polymath needs Python 3.11 or newer. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(CPU_TORCH)
	$(BIN)/pip install --quiet '$(TORCH)'
	$(BIN)/pip install --quiet --requirement requirements.txt --editable '.[dev]'
	touch $@
