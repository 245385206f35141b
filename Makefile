PYTHON ?= python3
EXPERIMENT ?= tuning/coverage/spor.yaml
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: run test lint docs

run: $(INSTALLED)
	$(BIN)/rllib train file $(EXPERIMENT)

test: $(INSTALLED)
	$(BIN)/python -m compileall -q uav_marl
	$(BIN)/pytest --numprocesses 3 --dist worksteal --quiet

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
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	@# On all cores, where pip would use one. A few packages hold files that are not meant to compile.
	$(BIN)/python -W ignore -m compileall -qq -j 0 .venv/lib || true
	touch $@
