PYTHON ?= python3
EXPERIMENT ?= tuning/coverage/spor.yaml
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: run test lint

run: $(INSTALLED)
	$(BIN)/rllib train file $(EXPERIMENT)

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist loadfile --quiet

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
