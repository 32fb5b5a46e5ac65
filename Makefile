PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SOURCES := $(shell find fisher_gym baselines agents -name '*.py')
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt

# Numba's cache misses a change in a callee's file, so any change in the source empties it.
FRESH := $(VENV)/.fresh

.PHONY: demo test docs bench wheel

demo: $(VENV)/.base $(FRESH)
	@$(BIN)/fisher-gym compare $(addprefix --policy ,static adaptive resolve dual-gradient pacing pacing:tuned guarded pretrained)

test: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest --quiet --numprocesses 2 --dist worksteal

docs: $(VENV)/.dev
	$(BIN)/mkdocs build --strict --quiet

bench: $(VENV)/.bench $(FRESH)
	$(BIN)/python benchmarks/run.py $(ONLY)

wheel: $(VENV)/.dev
	rm -rf dist
	$(BIN)/python -m build --no-isolation --outdir dist >/dev/null

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/pip
	@echo "Installing fisher-gym into $(VENV)"
	@$(INSTALL) --editable .
	@touch $@

$(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[$*]'
	@touch $@

$(FRESH): $(SOURCES) | $(BIN)/pip
	@find fisher_gym baselines agents -name '*.nb[ic]' -delete
	@touch $@
