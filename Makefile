PYTHON ?= python3
EXPERIMENT ?= tuning/coverage/spor.yaml
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: run test lint docs

run: $(INSTALLED)
	$(BIN)/rllib train file $(EXPERIMENT)

test: $(INSTALLED)
	$(BIN)/python -m compileall -q uav_marl
	$(BIN)/pytest --numprocesses 2 --dist worksteal --quiet

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(INSTALLED)
	rm -rf build/manual && mkdir -p build/manual
	tar -cf - --exclude runs README.md CHANGELOG.md CITATION.cff LICENSE docs results | tar -xf - -C build/manual
	$(BIN)/zensical build --clean --strict

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
