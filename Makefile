PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test docs bench wheel

demo: $(VENV)/.base
	@$(BIN)/fisher-gym compare $(addprefix --policy ,static adaptive resolve dual-gradient pacing pacing:tuned guarded pretrained)

test: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest --quiet --numprocesses 2 --dist worksteal

docs: $(VENV)/.dev
	$(BIN)/mkdocs build --strict --quiet

bench: $(VENV)/.bench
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
