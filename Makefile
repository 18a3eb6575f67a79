CORES ?= all
BIN := .venv/bin

.PHONY: run test lint docs install

run: install
	$(BIN)/cortexfit run --cores $(CORES)

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadscope --no-loadscope-reorder

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/mypy

docs: install
	$(BIN)/python docs/generate_reference.py
	$(BIN)/mkdocs build

install: .venv/installed

.venv/installed: pyproject.toml
	python3 -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
